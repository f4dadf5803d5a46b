from linkweb.review.queries.queue import free_pairs, held_tasks

__all__ = ["free_pairs", "held_tasks"]
