"""What every layer runs on: compilation, vectors, threads, progress and limits."""
