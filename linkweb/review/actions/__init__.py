"""Every write holds the project's lock, so that leases, verdicts and the queue cannot race."""
