"""Which worker takes which kind of job."""

QUEUES = ("read", "fit", "refit", "export", "study")
"""An installation needs a worker for each. A `fit` worker also takes from `partition`."""
ALL_QUEUES = (*QUEUES, "partition")
SPARE = "spare"
"""Stands for the queue of a worker that has none, and does what its launcher hands it."""

_QUEUE_OF = {
    "read": "read",
    "plan": "read",
    "search": "read",
    "partition": "partition",
    "refit": "refit",
    "lookup": "refit",
    # That worker has the run in memory already.
    "explain": "refit",
    "entity": "refit",
    "subgroups": "refit",
    "posterior": "refit",
    "export": "export",
    "archive": "export",
    "release": "export",
    "analysis": "study",
    "experiment": "study",
}
"""Short jobs that somebody waits for are kept apart from long ones. The rest go to `fit`."""


def queue_of(kind: str) -> str:
    return _QUEUE_OF.get(kind, "fit")
