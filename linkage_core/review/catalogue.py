"""A dataset laid out for the desk: any record at once, how common its values are, and search.

It is an uncompressed Arrow file, so that a server maps it into memory and never reads it whole.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import IO, Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from linkage_core.arrays import Ints
from linkage_core.cleaning import clean_field
from linkage_core.cleaning.text import normalise
from linkage_core.reading import Dataset
from linkage_core.spec import FieldSpec

FORMAT = 1
MOST_WORDS = 8


@dataclass(frozen=True)
class Entry:
    id: str
    row: int
    number: int
    """Within one file, a pair names the record with the lower number first."""
    values: dict[str, str]
    cleaned: list[str]
    """For each field, the value as the model compares it."""
    counts: list[int]
    """For each field, the records of both files that have this value."""


class _About(msgspec.Struct):
    columns: list[str]
    fields: list[FieldSpec]


def write_catalogue(
    datasets: Sequence[Dataset], fields: Sequence[FieldSpec], file: IO[bytes]
) -> None:
    """One table for each dataset, end to end, each after its length in bytes."""
    cleaned = [clean_field(field, datasets) for field in fields]
    first = 0
    for dataset in datasets:
        numbers = np.argsort(dataset.order)
        columns: dict[str, Any] = {"id": pa.array(dataset.ids), "number": numbers}
        for n, name in enumerate(dataset.columns):
            codes, distinct = dataset.values[name].factorize()
            searchable = normalise(pd.Series(distinct, dtype="str"))
            columns[f"value{n}"] = _coded(codes, pd.Index(distinct))
            columns[f"words{n}"] = _coded(codes, searchable)
        for n, field in enumerate(cleaned):
            codes = field.codes[first + numbers]
            columns[f"cleaned{n}"] = _coded(codes, field.values)
            columns[f"count{n}"] = np.append(field.counts, 0).astype(np.int32)[codes]
        about = msgspec.json.encode(_About(dataset.columns, list(fields)))
        table = pa.table(columns, metadata={"linkclerk": about}).combine_chunks()
        buffer = pa.BufferOutputStream()
        with pa.ipc.new_stream(buffer, table.schema) as writer:
            writer.write_table(table)
        file.write(buffer.tell().to_bytes(8, "little"))
        file.write(buffer.getvalue())
        first += len(dataset)


def _coded(codes: Ints, distinct: pd.Index | pd.Series) -> Any:
    texts = pa.table({"": distinct}).column(0).cast(pa.large_string()).combine_chunks()
    return pa.DictionaryArray.from_arrays(pa.array(codes.astype(np.int32), mask=codes < 0), texts)


def open_catalogue(content: Any) -> list["Catalogue"]:
    """One for each dataset. Nothing is copied from `content`, which may be a memory map."""
    buffer, found = pa.py_buffer(content), []
    while buffer.size:
        size = int.from_bytes(buffer[:8].to_pybytes(), "little")
        found.append(Catalogue(pa.ipc.open_stream(buffer[8 : 8 + size]).read_next_batch()))
        buffer = buffer[8 + size :]
    return found


class Catalogue:
    def __init__(self, table: Any) -> None:
        about = msgspec.json.decode(table.schema.metadata[b"linkclerk"], type=_About)
        self.columns, self.fields = about.columns, about.fields
        self._arrays = dict(zip(table.schema.names, table.columns, strict=True))

    def __len__(self) -> int:
        return len(self._arrays["id"])

    def entry(self, row: int) -> Entry:
        def read(name: str) -> Any:
            return self._arrays[name][row].as_py()

        return Entry(
            id=read("id"),
            row=row,
            number=read("number"),
            values={name: read(f"value{n}") for n, name in enumerate(self.columns)},
            cleaned=[read(f"cleaned{n}") or "" for n in range(len(self.fields))],
            counts=[read(f"count{n}") for n in range(len(self.fields))],
        )

    def rows_of(self, ids: Sequence[str]) -> Ints:
        """-1 for an id that no record has."""
        known = self._arrays["id"]
        wanted = pa.array(ids, known.type)
        # Hashing the few that are wanted is far quicker than hashing every id.
        rows = np.flatnonzero(pc.is_in(known, wanted).to_numpy(zero_copy_only=False))
        at = pc.index_in(wanted, known.take(rows)).fill_null(-1).to_numpy()
        found: Ints = np.append(rows, -1)[at]
        return found

    def numbers(self, rows: Ints) -> Ints:
        numbers: Ints = self._arrays["number"].to_numpy()[rows]
        return numbers

    def search(self, text: str, columns: Iterable[str], limit: int) -> list[int]:
        """The rows that hold every word in these columns, those with most whole words first."""
        wanted = normalise(pd.Series([text], dtype="str")).iloc[0].split()[:MOST_WORDS]
        arrays = [self._arrays[f"words{self.columns.index(name)}"] for name in columns]
        rows = np.arange(len(self) if wanted else 0)
        score = np.zeros(len(self), np.int8)
        for word in sorted(wanted, key=len, reverse=True):
            best = np.zeros(len(rows), np.int8)
            for array in arrays:
                grades = _grade(array.dictionary, word)
                best = np.maximum(best, grades[array.indices.to_numpy()[rows]])
            score[rows] += best
            rows = rows[best > 0]
        best_rows: list[int] = rows[np.argsort(-score[rows], kind="stable")[:limit]].tolist()
        return best_rows


def _grade(texts: Any, word: str) -> Ints:
    """2 where a text has the whole word, 1 where it has it within another, else 0."""
    grades: Ints = pc.match_substring(texts, word).to_numpy(zero_copy_only=False).astype(np.int8)
    hits = np.flatnonzero(grades)
    is_whole = pc.match_substring_regex(texts.take(hits), f"(^| ){word}( |$)")
    grades[hits] += is_whole.to_numpy(zero_copy_only=False)
    return grades
