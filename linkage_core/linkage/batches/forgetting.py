"""Take the values of deleted and corrected records out of the notes and specs that quote them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd
from msgspec import structs

from linkage_core.base.messages import Message
from linkage_core.cleaning import Field
from linkage_core.cleaning.cleaner import Cleaner
from linkage_core.cleaning.text import compatible, decoded_again
from linkage_core.linkage.run import Run
from linkage_core.planning.conditions import Condition
from linkage_core.planning.rulebook import Rulebook
from linkage_core.reading import Dataset
from linkage_core.spec import FieldSpec

LEFT_OUT = "…"
SHORTENED = 20
"""A quotation of this length or more may be the start of a longer value."""


@dataclass(frozen=True, eq=False)
class Outgoing:
    values: pd.DataFrame
    """The records as they were before the batch deleted or corrected them."""
    ids: pd.Index
    """Those that it deleted."""
    remaining: Sequence[Dataset]

    @cached_property
    def _texts(self) -> pd.Series:
        written = pd.concat([column for _, column in self.values.items()], ignore_index=True)
        written = written.drop_duplicates(ignore_index=True).str.strip()
        return pd.concat([written, compatible(decoded_again(written))]).str.lower()

    def _is_gone(self, text: str) -> bool:
        """Whether only outgoing records had this value."""
        wanted = text.removesuffix(LEFT_OUT).strip().lower()

        def is_in(values: pd.Series) -> bool:
            is_short = len(wanted) < SHORTENED
            return bool((values == wanted if is_short else values.str.startswith(wanted)).any())

        if not wanted or self.values.empty or not is_in(self._texts):
            return False
        tables = [dataset.values for dataset in self.remaining]
        return not any(text in table.columns for table in tables) and not any(
            is_in(column.str.strip().str.lower()) for table in tables for _, column in table.items()
        )

    def notes(self, notes: Iterable[Message]) -> tuple[Message, ...]:
        return tuple(map(self._note, notes))

    def _note(self, note: Message) -> Message:
        stored = note.stored()
        quoted = {*re.findall('"([^"]+)"', note), *_texts_in(note.values)}
        for text in filter(self._is_gone, sorted(quoted, key=len, reverse=True)):
            pattern = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")
            stored |= {name: _blanked(stored[name], pattern) for name in ("text", "values")}
        return note if stored == note.stored() else Message.restored(stored)

    def dataset(self, dataset: Dataset) -> Dataset:
        """A row that could not be read may be another copy of a deleted record."""
        ids = set(self.ids) if dataset.bad_rows and dataset.id_column else set()
        bad_rows = tuple(
            replace(row, text=LEFT_OUT) if ids & {*re.split(r'[,;|\t" ]', row.text)} else row
            for row in dataset.bad_rows
        )
        notes = self.notes(dataset.notes)
        if (notes, bad_rows) == (dataset.notes, dataset.bad_rows):
            return dataset
        return replace(dataset, notes=notes, bad_rows=bad_rows)

    def forgotten(
        self, run: Run, fields: Mapping[str, Field], in_spec_too: bool
    ) -> tuple[Run, dict[str, Field]]:
        """Only an erasure changes the spec, since later records are cleaned by it too."""
        kept = {name: replace(x, notes=self.notes(x.notes)) for name, x in fields.items()}
        run = replace(run, messages=self.notes(run.messages), fields=kept.copy)
        if not in_spec_too:
            return run, kept
        for name, each in kept.items():
            spec, cleaners = self._field_spec(each.spec), self._cleaners(each.cleaners)
            kept[name] = replace(each, spec=spec, cleaners=cleaners)
        spec_of_run = structs.replace(
            run.spec, fields=tuple(map(self._field_spec, run.spec.fields))
        )
        book = run.rulebook and self._rulebook(run.rulebook)
        return replace(run, spec=spec_of_run, rulebook=book), kept

    def _rulebook(self, book: Rulebook) -> Rulebook:
        def cleaned(condition: Condition) -> Condition:
            one, other = (
                replace(x, cleaners=self._cleaners(x.cleaners)) for x in condition.operands
            )
            return replace(condition, operands=(one, other))

        return replace(book, conditions=tuple(tuple(map(cleaned, x)) for x in book.conditions))

    def _cleaners(self, cleaners: Sequence[Cleaner | None]) -> tuple[Any, ...]:
        return tuple(x and replace(x, spec=self._field_spec(x.spec)) for x in cleaners)

    def _field_spec(self, spec: FieldSpec) -> FieldSpec:
        """The set-up takes its placeholders and its recodings from the records."""
        sources = [
            structs.replace(
                own, recode=tuple(x for x in own.recode if not any(map(self._is_gone, x)))
            )
            for own in spec.by_source(len(self.remaining))
        ]
        if tuple(sources) != spec.by_source(len(sources)):
            spec = spec.with_sources(sources)
        return structs.replace(spec, missing=tuple(x for x in spec.missing if not self._is_gone(x)))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield str(value)
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)


def _blanked(value: Any, pattern: re.Pattern[str]) -> Any:
    if isinstance(value, dict):
        return {name: _blanked(each, pattern) for name, each in value.items()}
    if isinstance(value, list):
        return [_blanked(each, pattern) for each in value]
    return pattern.sub(LEFT_OUT, value) if isinstance(value, str) else value
