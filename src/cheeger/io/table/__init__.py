"""Tables, whether text, Parquet or data frames, and the rules that say which column is which."""
