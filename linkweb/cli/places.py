"""Where a command's tables come from and go to: files, standard input and databases."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import click

from linkweb.cli.common import INPUT, OUTPUT, refusals_as_errors
from linkweb.processes.allocator import prepare_for_arrays

if TYPE_CHECKING:
    import pandas as pd

    from linkage_core.reading.database import Selection

Place: TypeAlias = "Path | Selection"

ADDRESS = r"[\w+]{2,}://|env:"
WITH_PASSWORD = r"(?is)[\w+]+://([^/:#\[]*:(?!\d+/).*@|[^#]*(password|passwd|pwd)(=|%3D))"
QUERY = r"(?i)[\s(]*(select|with)\s"
ENDINGS = ".csv, .xlsx, .parquet, .dta or .sav"


class _Source(click.ParamType):
    """A file, `-` for standard input, or ADDRESS#TABLE or ADDRESS#QUERY."""

    name = "source"

    def convert(self, value: Any, param: Any, ctx: Any) -> Place:
        if re.match(ADDRESS, value):
            return _selection(value)
        if value == "-":
            if ctx.meta.setdefault("standard input", marker := object()) is not marker:
                self.fail("Standard input can be only one of the sources.", param, ctx)
            return _copied(sys.stdin.buffer, "standard input", ctx)
        path = Path(os.fsdecode(INPUT.convert(value, param, ctx)))
        if path.is_file():
            return path
        with path.open("rb") as pipe:
            return _copied(pipe, path.name, ctx)


class _Target(click.ParamType):
    """A file, or ADDRESS#TABLE."""

    name = "target"

    def convert(self, value: Any, param: Any, ctx: Any) -> Place:
        if not re.match(ADDRESS, value):
            return Path(os.fsdecode(OUTPUT.convert(value, param, ctx)))
        if (selection := _selection(value)).table is None:
            self.fail("Name a table after the #, and not a query.", param, ctx)
        return selection


SOURCE, TARGET = _Source(), _Target()


def _copied(pipe: IO[bytes], name: str, context: click.Context) -> Path:
    """A pipe can be read only once, and the readers look at a file's start first."""
    path = Path(context.with_resource(tempfile.TemporaryDirectory()), name)
    with path.open("wb") as copy:
        shutil.copyfileobj(pipe, copy)
    return path


def as_file(source: Place) -> Path:
    """A table or a query is fetched into a Parquet file, which lasts as long as the command."""
    if isinstance(source, Path):
        return source
    from linkage_core.reading import read_table

    folder = click.get_current_context().with_resource(tempfile.TemporaryDirectory())
    path = Path(folder, re.sub(r"\W", "_", source.table or "query") + ".parquet")
    with refusals_as_errors():
        export([(path, [read_table(source)])])
    return path


def _selection(text: str) -> "Selection":
    """No message here quotes the text, which may hold a password."""
    prepare_for_arrays()
    from linkage_core.reading.database import PASSWORD_VARIABLE, Database

    if re.match(WITH_PASSWORD, text):
        raise click.ClickException(
            "Other users of the machine can read a command line. Take the password out of the "
            f"address and set {PASSWORD_VARIABLE}, or put the whole address in a variable NAME and "
            "write env:NAME#TABLE."
        )
    address, _, wanted = text.partition("#")
    if not wanted.strip():
        raise click.ClickException("Add # and a table or a query to the database's address.")
    if address.startswith("env:") and not (address := os.environ.get(address[4:], "")):
        raise click.ClickException("The variable that is named after env: is not set.")
    with refusals_as_errors():
        database = Database(address)
    return database.query(wanted) if re.match(QUERY, wanted) else database.table(wanted)


def check_outputs(
    inputs: Sequence["Place | None"],
    tables: Sequence["Place | None"],
    others: Sequence[Path | None] = (),
    *,
    replace: bool = False,
) -> None:
    """Refuse, before any work is done, the tables and other files that could not be written."""
    from linkage_core.exporting.database import check_writable
    from linkage_core.exporting.formats import format_of

    taken = list(filter(None, inputs))
    for place in filter(None, [*tables, *others]):
        if any(_is_same(place, other) for other in taken):
            raise click.ClickException(
                f"{place} is already an input or an output. Choose another name."
            )
        if isinstance(place, Path) and not place.resolve().parent.is_dir():
            raise click.ClickException(
                f"There is no folder {place.parent} to write {place.name} in."
            )
        taken.append(place)
    stored = [place for place in tables if place and not isinstance(place, Path)]
    if len({place.database for place in stored}) > 1:
        raise click.ClickException("The tables are written in one transaction: give one address.")
    with refusals_as_errors():
        for place in filter(None, tables):
            if isinstance(place, Path):
                format_of(place)
            else:
                check_writable(place.database, [str(place.table)], replace=replace)


def _is_same(one: Place, other: Place) -> bool:
    if isinstance(one, Path) and isinstance(other, Path):
        # On macOS and Windows, names that differ only in case are one file.
        both_exist = one.exists() and other.exists()
        return one.samefile(other) if both_exist else one.resolve() == other.resolve()
    return str(one).casefold() == str(other).casefold()


def export(
    outputs: Sequence[tuple[Place, Iterable["pd.DataFrame"]]], *, replace: bool = False
) -> None:
    """Write the files, and then the tables of the database in one transaction."""
    from linkage_core import write_file, write_tables

    database, stored = None, {}
    with refusals_as_errors():
        for place, parts in outputs:
            if isinstance(place, Path):
                write_file(place, parts)
            else:
                database, stored[str(place.table)] = place.database, parts
        if database:
            write_tables(database, stored, replace=replace)
