"""A stream of tables as one file, in each of the formats."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO

import pandas as pd
import pyarrow as pa

from linkage_core.exporting.csv_text import csv_chunks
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


def stata_chunks(tables: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """Ids stay text, so they keep their leading zeros."""
    with tempfile.TemporaryFile() as file:
        pd.concat(tables).to_stata(file, write_index=False, version=118)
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
}
