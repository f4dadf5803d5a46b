"""Draw an audit: tasks that each show one record with its links and its best candidates."""

from math import ceil

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Bools, Floats, Ints, stable_order
from linkage_core.base.errors import refusal
from linkage_core.quality.basis import AuditBasis
from linkage_core.quality.frame import Frame, make_frame
from linkage_core.quality.proportional import proportional_chances, systematic_sample
from linkage_core.reading.pair_names import NAME

DESIGN = [
    "task",
    "record",
    "draw",
    "inclusion_probability",
    "draw_pairs",
    "draw_share",
    "from_record",
    "to_record",
    "overridden",
]
SHOWN = 5
"""The most pairs in a task."""
LEAST_MERIT = 0.05
"""As a share of the mean among a task's candidates. It bounds the weight of an unlikely one."""
DEFAULT_SIZE, LEAST_DEFAULT_SIZE, DEFAULT_SHARE = 300, 20, 0.1


def default_size(links: int, records: int) -> int:
    """300 tasks, or on a small project one for every ten links."""
    return min(DEFAULT_SIZE, max(round(DEFAULT_SHARE * links), LEAST_DEFAULT_SIZE), records)


def draw_audit(
    basis: AuditBasis,
    size: int,
    seed: int,
    earlier: pd.DataFrame | None = None,
    first_record: int = 0,
) -> pd.DataFrame:
    """A row for each pair. The tasks are in random order, so any first part is a valid sample too.

    A draw that adds to an `earlier` sample leaves that one's pairs out. It keeps to the pairs that
    have a record with the serial `first_record` or a later one.
    """
    if size < 0 or seed < 0:
        raise refusal("audit_size_negative")
    asked, draw, first_task = np.zeros(0, np.int64), 1, 1
    if earlier is not None and len(earlier):
        asked = np.unique(basis.roster.keys_of(current_rows(basis, earlier)))
        draw, first_task = (int(read_numbers(earlier, x).max()) + 1 for x in ("draw", "task"))
    frame, rng = make_frame(basis, size, asked, first_record), np.random.default_rng([seed, draw])
    task, record, partner, chance = _draw_pairs(frame, size, rng)
    keys = basis.evidence.sources.keys(record, partner)
    # Within a task in the file's order, so that a pair's place says nothing of its decision.
    kept = np.lexsort((basis.roster.rows[partner], task))
    kept = kept[~np.isin(keys[kept], asked)]
    keys, task = keys[kept], np.unique(task[kept], return_inverse=True)[1]
    places, room = basis.roster.places, frame.room / np.maximum(frame.searched, 1e-12)
    return basis.roster.pairs(keys).assign(
        task=first_task + task,
        record=np.where(places[record[kept]] < places[partner[kept]], "a", "b"),
        draw=draw,
        inclusion_probability=np.minimum(chance[kept], 1),
        draw_pairs=len(keys),
        draw_share=min(size / max(room.sum(), 1), 1),
        from_record=first_record,
        to_record=basis.roster.next_serial,
        overridden=np.isin(keys, basis.tally.overrides),
    )


def _draw_pairs(
    frame: Frame, size: int, rng: np.random.Generator
) -> tuple[Ints, Ints, Ints, Floats]:
    """For each pair: its task, the task's record, the other record, and the chance that it had."""
    groups, questions = frame.groups, frame.questions
    expected = proportional_chances(frame.claims, size, frame.room)
    owners, hits = np.unique(systematic_sample(expected, rng), return_counts=True)
    members, starts = stable_order(groups.of_record), np.cumsum(groups.sizes) - groups.sizes
    numbers, rows = iter(rng.permutation(hits.sum())), []
    for owner, count in zip(owners, hits, strict=True):
        own = np.arange(*np.searchsorted(questions.owner, [owner, owner + 1]))
        merits = frame.merits[own]
        others = merits[~questions.is_link[own]]
        merits = merits + LEAST_MERIT * others.sum() / max(len(others), 1) + 1e-12
        shown = proportional_chances(merits, SHOWN, np.ones(len(own)))
        chances = frame.searched[owner] * expected[owner] * shown / questions.pairs[own]
        records = rng.permutation(members[starts[owner] :][: groups.sizes[owner]])
        for turn in range(count):
            task = next(numbers)
            for at in systematic_sample(shown, rng):
                other = questions.other[own[at]]
                partner = (
                    records[(turn + 1) % len(records)]
                    if other == owner
                    else members[starts[other] + rng.integers(groups.sizes[other])]
                )
                rows.append((task, records[turn], partner, chances[at]))
    table = np.array(rows, float).reshape(-1, 4).T
    task, record, partner = table[:3].astype(np.int64)
    return task, record, partner, table[3]


def extend_audit(basis: AuditBasis, earlier: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Tasks on the records that have come since `earlier` was drawn, at the rate of the others."""
    if earlier.empty:
        return earlier.head(0)
    stored = int(read_numbers(earlier, "to_record").max())
    sources, is_new = basis.evidence.sources, basis.roster.serials >= stored
    if not (new := int((is_new & sources.is_live).sum())):
        return earlier.head(0)
    of_source = max(int((sources.source_of[~is_new] == sources.source_of[is_new][-1]).sum()), 1)
    at_same_rate = ceil(earlier["task"].nunique() * new / of_source)
    size = min(max(at_same_rate, min(LEAST_DEFAULT_SIZE, new // 10)), DEFAULT_SIZE)
    return draw_audit(basis, size, seed, earlier, stored)


def current_rows(basis: AuditBasis, sample: pd.DataFrame) -> pd.DataFrame:
    """Without the pairs that have lost a record since their draw, or had one corrected.

    The others still stand for all such pairs, and a later draw covers the corrected records.
    """
    ends, kept = read_numbers(sample, "to_record"), ~basis.roster.names_deleted(sample)
    kept[kept] = basis.roster.newest(basis.roster.keys_of(sample[kept])) < ends[kept]
    return sample if kept.all() else without_rows(sample, ~kept)


def without_rows(sample: pd.DataFrame, is_gone: Bools) -> pd.DataFrame:
    """The sample as if those pairs had never been there to draw."""
    pair = sample.columns.intersection(NAME)
    gone = sample[is_gone].drop_duplicates(["draw", *pair])["draw"].value_counts()
    fewer = read_numbers(sample, "draw_pairs") - sample["draw"].map(gone).fillna(0).to_numpy()
    return sample.assign(draw_pairs=fewer.astype(int))[~is_gone]


def read_numbers(sample: pd.DataFrame, name: str) -> Floats:
    if name not in sample:
        is_of_pairs = "stratum_sample" in sample
        raise (
            refusal("audit_of_pairs") if is_of_pairs else refusal("audit_lacks_column", column=name)
        )
    numbers: Floats = pd.to_numeric(sample[name], errors="coerce").to_numpy(float)
    if not np.isfinite(numbers).all():
        raise refusal("audit_numbers_changed", column=name)
    return numbers
