"""Tables written to a database, all of them or none."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

import pandas as pd

from linkage_core.base.errors import refusal
from linkage_core.exporting.formats import in_parts
from linkage_core.reading.database import PART_ROWS, Database, schema_and_name

if TYPE_CHECKING:
    import sqlalchemy as sa


def write_tables(
    database: Database,
    tables: Mapping[str, pd.DataFrame | Iterable[pd.DataFrame]],
    *,
    replace: bool = False,
) -> None:
    """Write each under its name, in one transaction. Only `replace` goes over an existing table.

    One that has the same columns is emptied and filled, so it keeps its grants, indexes and views.
    """
    with database.connected("database_unwritten") as connection:
        if not replace:
            _check_absent(connection, database, tables)
        ready = []
        # MySQL and Oracle commit at CREATE and DROP, so those come before any row is touched.
        for name, table in tables.items():
            parts = iter(in_parts(table))
            first = next(parts)
            ready.append((_prepared(connection, name, first, replace), chain([first], parts)))
        for target, rest in ready:
            connection.execute(target.delete())
            for part in rest:
                for start in range(0, len(part), PART_ROWS):
                    rows = _rows(part[start : start + PART_ROWS], target)
                    connection.execute(target.insert(), rows)
        connection.commit()


def check_writable(database: Database, names: Iterable[str], *, replace: bool = False) -> None:
    """Refuse before a linkage what can be known then: no connection, or a table in the way."""
    with database.connected("database_unwritten") as connection:
        if not replace:
            _check_absent(connection, database, names)


def _check_absent(connection: "sa.Connection", database: Database, names: Iterable[str]) -> None:
    for name in names:
        if _exists(connection, name):
            raise refusal("table_exists", table=name, database=database)


def _exists(connection: "sa.Connection", name: str) -> bool:
    import sqlalchemy as sa

    schema, table = schema_and_name(name)
    return sa.inspect(connection).has_table(table, schema)


def _prepared(
    connection: "sa.Connection", name: str, sample: pd.DataFrame, replace: bool
) -> "sa.Table":
    import sqlalchemy as sa

    # The CLOB and NTEXT of these two cannot be joined on.
    text = sa.UnicodeText().with_variant(sa.Unicode(2_000), "oracle", "mssql")
    types: dict[str, Any] = {"b": sa.Boolean, "f": sa.Double}
    types |= dict.fromkeys("iu", sa.BigInteger)
    columns = [
        sa.Column(str(title), types.get(values.dtype.kind, text), key=f"c{at}")
        for at, (title, values) in enumerate(sample.items())
    ]
    schema, table = schema_and_name(name)
    target = sa.Table(table, sa.MetaData(), *columns, schema=schema)
    if replace and _exists(connection, name):
        found = sa.inspect(connection).get_columns(table, schema)
        kinds = {each["name"]: each["type"] for each in found}
        if kinds.keys() == {each.name for each in columns} and all(
            isinstance(kinds[each.name], _family(each)) for each in columns
        ):
            return target
        target.drop(connection)
    target.create(connection)
    return target


def _family(column: "sa.Column[Any]") -> type:
    import sqlalchemy as sa

    families = (sa.String, sa.Integer, sa.Float, sa.Boolean)
    return next(family for family in families if isinstance(column.type, family))


def _rows(part: pd.DataFrame, target: "sa.Table") -> list[dict[str, Any]]:
    """What is empty or missing is NULL."""
    columns = []
    for column, (_, values) in zip(target.columns, part.items(), strict=True):
        if column.type.python_type is str:
            values = values.astype("str").replace("", None)
        columns.append(values.astype(object).where(values.notna(), None).tolist())
    keys = target.columns.keys()
    return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
