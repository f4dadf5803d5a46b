"""The audit sample, and the error rates that it gives."""
