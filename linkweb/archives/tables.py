"""Rows between a database and an archive, in a form that is the same for every database."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from itertools import islice
from typing import Annotated, Any
from uuid import UUID

import msgspec
from django.db import DataError, IntegrityError, connection, transaction
from django.db.models import Field, Model, QuerySet

from linkage_core import InputError
from linkweb.archives.container import Archive, Writer

Row = dict[str, Any]
BATCH_ROWS = 1_000
TYPES: dict[str, Any] = {
    **dict.fromkeys(["CharField", "TextField", "SlugField", "GenericIPAddressField"], str),
    "BooleanField": bool,
    "FloatField": float,
    "DateField": date,
    "DateTimeField": Annotated[datetime, msgspec.Meta(tz=True)],
    "UUIDField": UUID,
    "BinaryField": bytes,
    "JSONField": Any,
}


@contextmanager
def snapshot() -> Iterator[None]:
    """Every query inside sees the database as it was at the first, and holds up no writer."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
        return
    sqlite: Any = connection
    sqlite.ensure_connection()
    usual, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
    try:
        with transaction.atomic():
            yield
    finally:
        sqlite.transaction_mode = usual


def table_of(model: type[Model]) -> str:
    return model._meta.label_lower


def write_rows(writer: Writer, rows: QuerySet[Any]) -> None:
    writer.add_table(table_of(rows.model), rows.order_by("pk").values().iterator())


def read_rows(archive: Archive, model: type[Model]) -> Iterator[Row]:
    """Each has exactly the model's columns, with values of their types."""
    table, number = table_of(model), 0
    if table not in archive.manifest.rows:
        raise archive.damaged(f"it lacks the table {table}")
    columns = [(field.attname, _type_of(field)) for field in model._meta.concrete_fields]
    decoder = msgspec.json.Decoder(msgspec.defstruct("Row", columns, forbid_unknown_fields=True))
    with archive.open(f"rows/{table}.jsonl") as lines:
        for number, line in enumerate(lines, 1):
            try:
                yield msgspec.structs.asdict(decoder.decode(line))
            except (ValueError, RecursionError) as error:
                raise archive.damaged(f"row {number} of {table} does not fit ({error})") from error
    if number != archive.manifest.rows[table]:
        raise archive.damaged(f"{table} does not have the rows that the manifest counts")


def _type_of(field: "Field[Any, Any]") -> Any:
    kind = getattr(field, "target_field", field).get_internal_type()
    plain = int if kind.endswith(("IntegerField", "AutoField")) else TYPES[kind]
    return plain | None if field.null else plain


def insert_rows(model: type[Model], rows: Iterable[Row]) -> list[Any]:
    """Returns their keys. The model must be a migration's copy: it stops stamping its times."""
    for field in model._meta.concrete_fields:
        vars(field).update(auto_now=False, auto_now_add=False)
    keys, rows = [], iter(rows)
    while batch := [model(**row) for row in islice(rows, BATCH_ROWS)]:
        keys += [saved.pk for saved in model._base_manager.bulk_create(batch)]
    return keys


@contextmanager
def all_or_nothing(archive: Archive) -> Iterator[None]:
    """A transaction in which what the database refuses is the archive's fault."""
    try:
        with transaction.atomic():
            yield
    except InputError:
        raise
    except (IntegrityError, DataError, ValueError, OverflowError) as error:
        # The database's own words would quote the row.
        raise archive.damaged(f"the database refuses its rows ({type(error).__name__})") from error
