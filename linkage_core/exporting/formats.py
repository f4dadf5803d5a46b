"""A stream of tables as one file, in each of the formats."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa

from linkage_core.base.errors import refusal
from linkage_core.exporting.csv_text import csv_chunks
from linkage_core.exporting.statistical import write_spss, write_stata
from linkage_core.exporting.workbook import write_workbook


def parquet_chunks(tables: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    import pyarrow.parquet as pq

    rest = iter(tables)
    first = next(rest)
    kinds = pa.Schema.from_pandas(first, preserve_index=False)
    schema = pa.schema(
        (f.name, pa.large_string() if pa.types.is_null(f.type) else f.type) for f in kinds
    )
    with tempfile.TemporaryFile() as file:
        with pq.ParquetWriter(file, schema) as writer:
            for table in chain([first], rest):
                writer.write_table(pa.Table.from_pandas(table, schema, preserve_index=False))
        yield from _content(file)


def xlsx_chunks(tables: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    with tempfile.TemporaryFile() as file:
        write_workbook(tables, file)
        yield from _content(file)


def _chunks_by_path(
    write: Callable[[Iterable[pd.DataFrame], Path], None], tables: Iterable[pd.DataFrame]
) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        write(tables, path := Path(folder, "table"))
        with path.open("rb") as file:
            yield from _content(file)


def _content(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(lambda: file.read(2**20), b"")


@dataclass(frozen=True)
class Format:
    media_type: str
    chunks: Callable[[Iterable[pd.DataFrame]], Iterator[bytes]]


FORMATS = {
    "csv": Format("text/csv; charset=utf-8", csv_chunks),
    "xlsx": Format(
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", xlsx_chunks
    ),
    "parquet": Format("application/vnd.apache.parquet", parquet_chunks),
    "dta": Format("application/x-stata-dta", partial(_chunks_by_path, write_stata)),
    "sav": Format("application/x-spss-sav", partial(_chunks_by_path, write_spss)),
}
STREAMED = {suffix: FORMATS[suffix] for suffix in ("csv", "parquet")}
"""These are quick, and never hold the whole table."""


def format_of(path: Path) -> Format:
    """By its ending. A .txt file is CSV, as is a name with no ending, such as /dev/stdout."""
    suffix = path.suffix[1:].lower()
    if suffix not in (*FORMATS, "txt", ""):
        raise refusal("ending_not_written", ending=path.suffix, endings=[f".{x}" for x in FORMATS])
    return FORMATS.get(suffix, FORMATS["csv"])


def in_parts(table: pd.DataFrame | Iterable[pd.DataFrame]) -> Iterable[pd.DataFrame]:
    return [table] if isinstance(table, pd.DataFrame) else table


def write_file(path: str | PathLike[str], table: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
    """Write a table, or its parts in turn, in the format that the name ends in."""
    chunks = format_of(Path(path)).chunks(in_parts(table))
    try:
        # A table that the format cannot hold is refused before an earlier file is emptied.
        first = next(chunks, b"")
        with Path(path).open("wb") as file:
            file.writelines(chain([first], chunks))
    except OSError as error:
        raise refusal("file_unwritten", file=path, why=error.strerror) from error
