"""What every layer needs from the process: compilation, threads, progress and limits."""
