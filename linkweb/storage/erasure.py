"""Make the database forget deleted rows, which linger in its free space and write-ahead log."""

import logging
import sqlite3
from contextlib import closing
from typing import Any
from uuid import uuid4

from django.apps import apps
from django.conf import settings
from django.db import OperationalError, connection, transaction

PATIENCE_SECONDS = 5
"""Writers wait while the log is emptied, so it does not wait long for a reader such as a backup."""

logger = logging.getLogger(__name__)


def erase_deleted_rows() -> None:
    """Rewrite the database after this commit. A marker file keeps that due across a crash."""
    if _is_sqlite_file():
        (settings.HOME / f"erase-{uuid4().hex}").touch(mode=0o600)
        transaction.on_commit(finish_erasure, robust=True)


def finish_erasure() -> bool:
    """Rewrite SQLite if that is due. If it cannot be done now, it stays due, and this is False."""
    if not _is_sqlite_file() or not (markers := list(settings.HOME.glob("erase-*"))):
        return True
    name = connection.settings_dict["NAME"]
    try:
        with closing(sqlite3.connect(name, timeout=PATIENCE_SECONDS, uri=True)) as database:
            # The working copy would otherwise go to the system's temporary folder.
            database.execute("PRAGMA temp_store = MEMORY")
            database.execute("VACUUM")
            is_busy, *_ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except sqlite3.OperationalError:
        is_busy = True
    if is_busy:
        logger.warning("Deleted rows could not be erased yet. It will be tried again.")
        return False
    for marker in markers:
        marker.unlink(missing_ok=True)
    return True


def _is_sqlite_file() -> bool:
    database: Any = connection
    return connection.vendor == "sqlite" and not database.is_in_memory_db()


def rewrite_tables() -> bool:
    """On PostgreSQL, write each table anew without its dead rows. False if one was not free.

    The trail, which is the largest, is left out, since it has no values and loses no rows.
    """
    if connection.vendor != "postgresql" or connection.in_atomic_block:
        return True
    tables = [x._meta.db_table for x in apps.get_models() if x._meta.app_label != "trail"]
    with connection.cursor() as cursor:
        cursor.execute(f"SET lock_timeout = '{PATIENCE_SECONDS}s'")
        try:
            for table in tables:
                cursor.execute(f"VACUUM (FULL, ANALYZE) {connection.ops.quote_name(table)}")
        except OperationalError:
            return False
        finally:
            cursor.execute("RESET lock_timeout")
    return True
