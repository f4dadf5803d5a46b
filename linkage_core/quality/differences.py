"""Imported links beside those of our own first fit, and which are right where they differ."""

from collections.abc import Callable
from dataclasses import dataclass

import msgspec
import numpy as np
import pandas as pd
from scipy.special import betaincinv

from linkage_core.base.arrays import Bools, Floats, Ints, positions_in
from linkage_core.base.intervals import TAILS, Estimate
from linkage_core.importing.links import ImportedLinks, Scale
from linkage_core.quality.rates import Rates
from linkage_core.reading.record_index import RecordIndex

KINDS = ("theirs_only", "ours_below_threshold", "ours_not_listed")
"""Only they link the pair; only we do, and their table has it; only we do, and it has not."""
EXAMPLES = 20

Answers = Callable[[Ints], Floats]
"""`answers_on` for the keys of any pairs."""


@dataclass(frozen=True)
class Example:
    """A difference, by the rows of its records."""

    row_a: int
    row_b: int
    difference: str
    their_probability: float | None
    verdict: str
    source_a: str = ""
    source_b: str = ""


@dataclass(frozen=True)
class ImportedRates:
    fmr: Estimate
    missed_match_rate: Estimate


@dataclass(frozen=True)
class Judged:
    """Some of the differences, and what clerks said of those in the random sample."""

    pairs: int
    answered: int
    theirs_right: int
    ours_right: int
    share: Estimate | None
    """Of all these pairs, those on which the imported links are right."""


@dataclass(frozen=True)
class SideBySide:
    tool: str
    scale: Scale
    threshold: float | None
    source_names: list[str]
    pairs: int
    """In the other tool's table."""
    theirs: int
    ours: int
    shared: int
    sampled: int
    differences: Judged
    by_kind: dict[str, Judged]
    removed: int
    """The imported links that are links no longer."""
    added: int
    examples: list[Example]


def side_by_side(
    imported: ImportedLinks,
    answers: Answers,
    roster: RecordIndex,
    links: Ints,
    size: int,
    seed: int,
) -> SideBySide:
    """`size` is that of the sample, and `links` are the present ones."""
    keys = imported.shuffled_differences(seed)
    kind, answer = _kinds(imported, keys), answers(keys)
    # Review picks its own pairs too. Only an unbroken start of the random order is a fair sample.
    is_answered = np.logical_and.accumulate(~np.isnan(answer))
    is_answered[size:] &= is_answered.all()
    for_theirs = answer * np.where(kind == 0, 1, -1)

    def judged(among: Bools) -> Judged:
        said = for_theirs[among & is_answered]
        counts = int(among.sum()), len(said), int((said > 0).sum()), int((said < 0).sum())
        return Judged(*counts, _share(*counts))

    first = _table(imported, answers, roster, keys[:EXAMPLES]).drop(columns=["id_a", "id_b"])
    theirs = imported.link_keys
    kept = int((positions_in(theirs, np.sort(links)) >= 0).sum())
    return SideBySide(
        tool=imported.tool,
        scale=imported.scale,
        threshold=imported.threshold,
        source_names=list(imported.source_names),
        pairs=len(imported.keys),
        theirs=len(theirs),
        ours=len(imported.own_links),
        shared=len(theirs) - int((kind == 0).sum()),
        sampled=min(size, len(keys)),
        differences=judged(kind >= 0),
        by_kind={name: judged(kind == number) for number, name in enumerate(KINDS)},
        removed=len(theirs) - kept,
        added=len(links) - kept,
        examples=msgspec.json.decode(first.to_json(orient="records"), type=list[Example]),
    )


def as_imported(both: SideBySide, now: Rates) -> ImportedRates:
    """The errors that are left, and those that verdicts have corrected. No other change to the
    links may have been made, as recalibration does."""
    false, missed = (
        np.array([x.estimate, x.low, x.high]) * x.denominator for x in (now.fmr, now.fnr)
    )
    false = np.minimum(false + both.removed, both.theirs)
    missed += both.added
    among_matches = missed / np.maximum(both.theirs - false + missed, 1)
    rates = false / max(both.theirs, 1), among_matches
    return ImportedRates(*(Estimate(*each.tolist()) for each in rates))


def _share(pairs: int, answered: int, right: int, wrong: int) -> Estimate | None:
    """Clopper and Pearson's interval, within what the unseen pairs allow. It spans both readings
    of the unsure verdicts."""
    if not right + wrong:
        return None
    low = betaincinv(right, answered - right + 1, TAILS[0]) if right else 0
    high = betaincinv(answered - wrong + 1, wrong, TAILS[1]) if wrong else 1
    limits = max(float(low), right / pairs), min(float(high), 1 - wrong / pairs)
    return Estimate(right / (right + wrong), *limits)


def _kinds(imported: ImportedLinks, keys: Ints) -> Ints:
    row = positions_in(imported.keys, keys)
    return np.select([np.append(imported.is_link, False)[row], row >= 0], [0, 1], 2)


def difference_table(
    imported: ImportedLinks, answers: Answers, roster: RecordIndex, size: int, seed: int
) -> pd.DataFrame:
    """Every difference in random order, so that the first rows are the sample."""
    table = _table(imported, answers, roster, imported.shuffled_differences(seed))
    return table.assign(in_sample=np.arange(len(table)) < size)


def _table(
    imported: ImportedLinks, answers: Answers, roster: RecordIndex, keys: Ints
) -> pd.DataFrame:
    row, said = positions_in(imported.keys, keys), answers(keys)
    is_stated = imported.scale == "probability"
    return roster.pairs(keys).assign(
        difference=np.array(KINDS)[_kinds(imported, keys)],
        their_probability=np.append(imported.probability, np.nan)[row] if is_stated else np.nan,
        verdict=np.select([said > 0, said < 0, said == 0], ["match", "non_match", "unsure"], ""),
    )
