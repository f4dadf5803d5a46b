"""A batch as it was sent, held against the records of its source."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import get_args

import msgspec
import numpy as np
import pandas as pd

from linkage_core.base.arrays import Ints, count_codes
from linkage_core.base.errors import refusal
from linkage_core.base.messages import Message
from linkage_core.base.texts import text_positions
from linkage_core.cleaning import Field
from linkage_core.cleaning.cleaner import Cleaner, compared_columns
from linkage_core.linkage.batches.difference import ChangedRecords, Difference, Mode
from linkage_core.linkage.batches.respelling import respelled
from linkage_core.planning.headers import plain
from linkage_core.reading import Dataset, Source, read_dataset
from linkage_core.reading.dataset import LONGEST_ID
from linkage_core.reading.sources import LETTERS
from linkage_core.spec import FileSpec, Section

FEWEST_TO_JUDGE = 20
MOST_DELETED = 0.5
"""An extract that lacks more of the stored records than this share seems to be cut short."""


class BatchOptions(Section, frozen=True, omit_defaults=False):
    """What the sender says of a batch."""

    settings: FileSpec = FileSpec()
    id_prefix: str = ""
    """Put before each of its ids, where those are only unique within the batch."""
    rename: dict[str, str] = msgspec.field(default_factory=dict)
    """For a column of the batch, its name in the stored file."""
    as_it_is: bool = False
    """Add it although it lacks compared columns, looks unlike the file, or seems to be a repeat."""
    mode: Mode = "add"


def side_of(to: str | None, files: int) -> int:
    letters = list(LETTERS[:files])
    if files == 1 and to not in (None, "a"):
        raise refusal("batch_to_only_a")
    if files > 1 and to not in letters:
        raise refusal("batch_to_which", letters=letters)
    return letters.index(to or "a")


def admit(
    source: Source,
    datasets: Sequence[Dataset],
    side: int,
    cleaners: Mapping[str, Cleaner],
    options: BatchOptions,
    name: str,
) -> Difference:
    stored, mode = datasets[side], options.mode
    if mode not in get_args(Mode):
        raise refusal("batch_mode_unknown", mode=mode, known=get_args(Mode))
    if mode == "delete":
        return deletion(_ids_to_delete(source, stored, options, name), datasets, side, name)
    if mode != "add" and stored.id_column is None:
        raise refusal("batch_mode_needs_ids", file=stored.name, mode=mode)
    batch = _read(source, stored, options, name)
    if mode != "add" and batch.id_column is None:
        raise refusal("batch_needs_ids", batch=name, mode=mode)
    as_sent, lacking, notes = _with_stored_columns(
        batch, stored, compared_columns(cleaners), options
    )
    values, respellings = respelled(as_sent, stored, cleaners, batch.settings.date_order, name)
    notes = [*batch.notes, *notes, *respellings]
    ids = _ids(batch, stored, options)
    if stored.id_column:
        values = values.assign(**{stored.id_column: ids.array})
    else:
        notes.append(Message("batch_row_numbers", batch=name, first=int(ids[0]), last=int(ids[-1])))
    rows = text_positions(stored.ids, ids)
    again, new = np.flatnonzero(rows >= 0), np.flatnonzero(rows < 0)
    if withheld := int((is_erased := stored.removed.was_erased(ids[new])).sum()):
        notes.append(Message("batch_has_erased", batch=name, count=withheld))
    new = new[~is_erased]
    if mode == "add":
        lacking = [column for column in stored.columns if (as_sent[column] == "").all()]
    differs = _differing(stored, rows[again], [x.iloc[again] for x in (values, as_sent)], lacking)
    is_changed = differs.any(axis=1).to_numpy(bool)
    changed, columns = again[is_changed], differs[is_changed].set_axis(ids[again[is_changed]])
    corrected = stored.values.iloc[rows[changed]].set_axis(changed)
    for column in columns.columns[columns.any()]:
        corrected[column] = corrected[column].mask(columns[column].to_numpy(), values[column])
    is_missing = np.full(len(stored), mode == "replace")
    is_missing[rows[again]] = False
    deleted = np.flatnonzero(is_missing)
    found = Difference(
        name=name,
        stored=stored,
        records=ChangedRecords(side, len(datasets), ids[new], stored.ids[deleted], columns),
        values=pd.concat([corrected, values.iloc[new][stored.values.columns]], ignore_index=True),
        changed_rows=rows[changed],
        deleted_rows=deleted,
        unchanged=len(again) - len(changed),
        withheld=withheld,
        notes=notes,
    )
    _refuse_mistaken(found, options)
    return found


def deletion(ids: pd.Index, datasets: Sequence[Dataset], side: int, name: str) -> Difference:
    """Ids that the source lacks are only counted."""
    stored = datasets[side]
    rows = text_positions(stored.ids, ids)
    deleted = np.sort(rows[rows >= 0])
    if len(deleted) == len(stored):
        raise refusal("batch_deletes_all", file=stored.name)
    columns = pd.DataFrame(columns=stored.columns, index=ids[:0], dtype=bool)
    records = ChangedRecords(side, len(datasets), ids[:0], stored.ids[deleted], columns)
    absent = len(ids) - len(deleted)
    return Difference(name, stored, records, stored.values[:0], deleted[:0], deleted, absent=absent)


def erasure(
    ids: Iterable[str], datasets: Sequence[Dataset], side: int, *, absent_too: bool
) -> Difference:
    """An id that the source has never had is refused as a slip, unless `absent_too`."""
    listed = [ids] if isinstance(ids, str) else [str(each) for each in ids]
    wanted, stored = pd.Index(listed, dtype="str").str.strip().unique(), datasets[side]
    if wanted.empty:
        raise refusal("erasure_needs_ids")
    is_known = (text_positions(stored.ids, wanted) >= 0) | stored.removed.was_deleted(wanted)
    if not absent_too and not is_known.all():
        raise refusal("erasure_id_unknown", id=wanted[~is_known][0][:LONGEST_ID], file=stored.name)
    return replace(deletion(wanted, datasets, side, "The erasure"), erased=wanted)


def _ids(batch: Dataset, stored: Dataset, options: BatchOptions) -> pd.Index:
    if stored.id_column is None:
        first = len(stored) + len(stored.removed.row_numbers) + 1
        return pd.RangeIndex(first, first + len(batch)).astype("str")
    ids = options.id_prefix + batch.ids
    if ids.str.len().max() > LONGEST_ID:
        raise refusal("prefixed_id_too_long", most=LONGEST_ID)
    return ids


def _ids_to_delete(source: Source, stored: Dataset, options: BatchOptions, name: str) -> pd.Index:
    """They are in the column that is named like the source's ids, or in the only one."""
    batch = read_dataset(source, "", name, _settings(stored, options))
    named = options.settings.id_column or _sent_as(stored.id_column or "id", options)
    columns = [x for x in batch.columns if plain(x) == plain(named) or len(batch.columns) == 1]
    if not columns:
        raise refusal("no_id_column", file=name, column=named, columns=batch.columns[:30])
    # A bare list of ids has no header, so what was read as one may be an id.
    heading = [columns[0]] if plain(columns[0]) != plain(named) else []
    ids = pd.Index(batch.values[columns[0]]).str.strip().rename(None)
    ids = (options.id_prefix + ids[ids != ""]).unique()
    first = options.id_prefix + pd.Index(heading, dtype="str")
    ids = ids.append(first[first.isin(stored.ids) & ~first.isin(ids)] if heading else first)
    if (text_positions(stored.ids, ids) < 0).all() and not stored.removed.was_deleted(ids).any():
        raise refusal("batch_deletes_none", batch=name, file=stored.name)
    return ids


def _settings(stored: Dataset, options: BatchOptions) -> FileSpec:
    settings = options.settings.following(stored.settings)
    if settings.header_row is None and stored.settings.header_row == 0:
        return settings.changed(header_row=0)
    return settings


def _sent_as(column: str, options: BatchOptions) -> str:
    return {plain(new): old for old, new in options.rename.items()}.get(plain(column), column)


def _read(source: Source, stored: Dataset, options: BatchOptions, name: str) -> Dataset:
    settings = _settings(stored, options)
    if stored.id_column is None:
        if options.id_prefix:
            raise refusal("batch_needs_no_prefix", file=stored.name)
        return read_dataset(source, "", name, settings)
    if settings.id_column == "" and not options.id_prefix:
        raise refusal("batch_needs_prefix", file=stored.name)
    id_column = _sent_as(stored.id_column, options)
    return read_dataset(source, id_column if settings.id_column is None else None, name, settings)


def _with_stored_columns(
    batch: Dataset, stored: Dataset, columns: list[str], options: BatchOptions
) -> tuple[pd.DataFrame, list[str], list[Message]]:
    """The records, the columns that they lack, and notes."""
    for old, new in options.rename.items():
        for dataset, column in ((batch, old), (stored, new)):
            if column not in dataset.values.columns:
                raise refusal(
                    "batch_cannot_rename",
                    old=old,
                    new=new,
                    file=dataset.name,
                    column=column,
                    columns=dataset.values.columns[:30],
                )
    sources = {name: name for name in batch.columns if name not in options.rename}
    sources |= {new: old for old, new in options.rename.items()}
    loose = {plain(name): old for name, old in sources.items() if name not in stored.columns}
    found = {name: sources.get(name) or loose.pop(plain(name), "") for name in stored.columns}
    lacking = [name for name, old in found.items() if not old]
    unused = [name for name in batch.columns if name not in found.values()]
    compared = [name for name in lacking if name in columns]
    if compared and (not options.as_it_is or len(compared) == len(columns)):
        raise refusal(
            "batch_lacks_compared" if len(compared) < len(columns) else "batch_lacks_all",
            batch=batch.name,
            columns=compared,
            others=Message("batch_has_others", columns=unused, file=stored.name) if unused else "",
        )
    notes = []
    if lacking:
        code = "batch_lacks_columns" if options.mode == "add" else "batch_keeps_columns"
        notes.append(Message(code, batch=batch.name, columns=lacking))
    if unused:
        notes.append(Message("batch_columns_left_out", file=stored.name, columns=unused))
    table = {name: batch.values[old] if old else "" for name, old in found.items()}
    return pd.DataFrame(table, batch.values.index, dtype="str"), lacking, notes


def _differing(
    stored: Dataset, rows: Ints, spellings: list[pd.DataFrame], lacking: list[str]
) -> pd.DataFrame:
    """For each record that is sent again, the columns in which it is not as it is stored."""
    differs = pd.DataFrame(False, range(len(rows)), stored.columns)
    for column in [each for each in stored.columns if each not in lacking and len(rows)]:
        kept = stored.values[column].iloc[rows].str.strip().array
        mended, as_sent = (np.asarray(x[column].str.strip().array != kept) for x in spellings)
        differs[column] = mended & as_sent
    return differs


def _refuse_mistaken(found: Difference, options: BatchOptions) -> None:
    """Refuse a batch that does not do what its mode says, or seems to be the wrong file."""
    stored, name, columns = found.stored, found.name, found.records.columns
    if options.mode == "add" and len(columns):
        raise refusal(
            "batch_changes_records",
            batch=name,
            id=columns.index[0],
            file=stored.name,
            column=columns.iloc[0].idxmax(),
            count=len(columns),
            more=len(columns) - 1,
        )
    if options.mode == "add" and found.values.empty:
        code = "batch_all_erased" if found.withheld else "batch_all_stored"
        raise refusal(code, batch=name, file=stored.name)
    if len(found.deleted_rows) == len(stored) + len(found.records.new):
        raise refusal("batch_deletes_all", file=stored.name)
    if options.as_it_is:
        return
    if (deleted := len(found.deleted_rows)) > MOST_DELETED * len(stored):
        raise refusal(
            "batch_deletes_most", batch=name, deleted=deleted, records=len(stored), file=stored.name
        )
    if options.mode == "add" and (options.id_prefix or not stored.id_column):
        _refuse_repeat(found.values, stored, name)


def _refuse_repeat(values: pd.DataFrame, stored: Dataset, name: str) -> None:
    """Where ids cannot show that a batch was sent before, its values must."""
    kept, sent = (
        pd.util.hash_pandas_object(table[stored.columns], index=False)
        for table in (stored.values, values)
    )
    copies, usual = int(sent.isin(kept).sum()), kept.duplicated(keep=False).mean()
    if copies > len(values) * (0.25 + 0.75 * usual):
        raise refusal(
            "batch_sent_before", copies=copies, records=len(values), batch=name, file=stored.name
        )


def refuse_strange(batch: Difference, stored: Ints, fields: Mapping[str, Field]) -> None:
    """Refuse a column that is mixed up or recoded. `stored` holds the records of its source."""
    side, records = batch.records.source, Dataset(batch.name, batch.values, batch.stored.id_column)
    for each in fields.values():
        if each.spec.kind == "group" or len(records) < FEWEST_TO_JUDGE:
            continue
        sent = each.cleaners[side].clean(records).loc[lambda values: values != ""]
        counts = count_codes(each.codes[stored], len(each.values))
        # Good and Turing's chance that the next value has been seen before.
        expected = counts[counts > 1].sum() / max(counts.sum(), 1)
        if len(sent) < FEWEST_TO_JUDGE or expected < 0.7:
            continue
        codes, distinct = sent.factorize()
        is_known = (text_positions(each.values[counts > 0], pd.Index(distinct)) >= 0)[codes]
        # Corrections may well give many records one new value, as when a postcode is changed.
        is_one_correction = len(distinct) == 1 and len(batch.changed_rows)
        share = (is_known.sum() + batch.unchanged) / (len(sent) + batch.unchanged)
        if share < expected / 5 and not is_one_correction:
            raise refusal(
                "batch_column_unlike",
                place=Message(
                    "column_of", column=" ".join(each.spec.columns(side)), file=batch.name
                ),
                sent=sent[~is_known].mode().iloc[0][:40],
                stored=each.values.iloc[int(counts.argmax())][:40],
            )
