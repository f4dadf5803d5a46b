"""Every write holds the project's lock, so that leases, verdicts and the queue cannot race."""

from linkweb.review.actions.queueing import draft_queue, queue_audit, refit_if_due, refit_soon

__all__ = ["draft_queue", "queue_audit", "refit_if_due", "refit_soon"]
