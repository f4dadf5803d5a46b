"""What a process keeps in memory, or has open, must not outlast an erasure either."""

from datetime import datetime

from django.db.models import Max

from linkweb.batches.queries import close_indexes
from linkweb.erasures.models import Erasure
from linkweb.review.queries.lookups import close_files
from linkweb.runs.loading import forget_runs

CHECK_SECONDS = 3

_last_seen: datetime | None = None


def drop_caches() -> None:
    forget_runs()
    close_files()
    close_indexes()


def drop_caches_after_erasure() -> None:
    global _last_seen
    if (latest := Erasure.objects.aggregate(at=Max("scrubbed_at"))["at"]) != _last_seen:
        _last_seen = latest
        drop_caches()
