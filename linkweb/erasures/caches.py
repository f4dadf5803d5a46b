"""What a process keeps in memory, or has open, must not outlast an erasure either."""

from django.db import connection

from linkweb.batches.queries import close_indexes
from linkweb.erasures.models import Erasure
from linkweb.review.queries.lookups import close_files
from linkweb.runs.loading import forget_runs

CHECK_SECONDS = 3

_last_seen: object = None


def drop_caches() -> None:
    forget_runs()
    close_files()
    close_indexes()


def drop_caches_after_erasure() -> None:
    global _last_seen
    # Every idle process asks this, and building the query would be most of what idling costs.
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT MAX(scrubbed_at) FROM {Erasure._meta.db_table}")
        [(latest,)] = cursor.fetchall()
    if latest != _last_seen:
        _last_seen = latest
        drop_caches()
