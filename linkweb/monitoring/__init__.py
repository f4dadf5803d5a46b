"""Health, readiness, metrics and the log of requests."""
