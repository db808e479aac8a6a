"""The immutable graph and the operations that make one graph from another."""
