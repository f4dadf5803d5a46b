"""What clerks have decided. A verdict outlives any run."""
