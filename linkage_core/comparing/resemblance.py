"""How alike the two records of each plausible pair are, on a continuous scale.

Levels drop some of what a person sees at once. Measuring it costs more than they do, so it is done
for a few pairs a record.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from linkage_core.base.arrays import Floats, Ints, looked_up, split_keys
from linkage_core.base.resources import in_parallel
from linkage_core.base.spilling import spilled
from linkage_core.cleaning import Field
from linkage_core.cleaning.ngrams import cosines, tfidf_vectors, weighted_by_rarity
from linkage_core.comparing.evidence import Evidence, Resemblance, Role
from linkage_core.comparing.measures import distance, word_matrix
from linkage_core.comparing.patterns import CHUNK_PAIRS, best_log_odds
from linkage_core.spec.fields import CODED_KINDS

LIKELY, POSSIBLE, NEAR_BEST = -6.0, -14.0, 3.0
"""A pair is plausible above the first log-odds, or above the second if near a record's best."""
MOST_PAIRS, DOUBTFUL = 300_000, 8.0
"""Of more than about so many, those nearest to these log-odds are kept. The guess is generous."""
MOST_FIELDS = 8
HALF_ALIKE = {"coordinates": 300, "time": 1_800}
"""Places and times have no cosine. At this distance, in metres or seconds, they count a half."""
SAY: dict[Role, float] = {"name": 3, "title": 3, "trait": 1, "number": 1, "context": 0.3}
"""In the resemblance of whole records, for each bit by which a field tells records apart."""


def measure_resemblance(
    evidence: Evidence, fields: Mapping[str, Field], log_odds: Floats, like: Sequence[str] = ()
) -> Resemblance:
    """`log_odds` holds a rough guess for each pattern. `like` names the fields to measure."""
    keys = evidence.keys[_plausible(evidence, log_odds)]
    say = {
        comparison.field: SAY[comparison.role] * fields[comparison.field].first.bits
        for comparison in reversed(evidence.comparisons)
        if (comparison.kind not in CODED_KINDS or comparison.kind in HALF_ALIKE)
        and not comparison.is_uninformative
    }
    names = like or sorted(say, key=lambda name: (-say[name], name))[:MOST_FIELDS]
    records, whole, compared = split_keys(keys), np.zeros((2, len(keys))), np.full(len(keys), 1.0)
    by_field = np.empty((len(names), len(keys)), np.float16)
    measured = in_parallel(lambda name: spilled(_cosines(fields[name], *records)), names)
    for row, name, both in zip(by_field, names, measured, strict=True):
        row[:] = both[0]
        whole += say[name] * np.nan_to_num(both)
        compared += say[name] * ~np.isnan(both[0])
    return Resemblance(keys, (whole / compared).astype(np.float16), by_field, tuple(names))


def _plausible(evidence: Evidence, log_odds: Floats) -> Ints:
    """Positions among the candidate pairs."""
    sources, guess = evidence.sources, log_odds.astype(np.float32)
    best = best_log_odds(evidence.keys, evidence.pattern_of, guess, sources.records, POSSIBLE)

    def distances(start: int) -> Floats:
        """How far each pair is from being worth a closer look. It is infinite if not plausible."""
        some = slice(start, start + CHUNK_PAIRS)
        own = looked_up(guess, evidence.pattern_of[some])
        one, other = (looked_up(best, side) for side in split_keys(evidence.keys[some]))
        is_near = (own > POSSIBLE) & (own > np.minimum(one, other) - NEAR_BEST)
        # The surest pairs hold clusters together, so they stay. Between two files, a record's
        # sure match takes the record's other pairs with it.
        distance = -own if sources.is_clustered else np.abs(np.maximum(one, other) - DOUBTFUL)
        return np.where(is_near | (own > LIKELY), distance, np.float32(np.inf))

    most = MOST_PAIRS + sources.records // (1 if sources.is_clustered else 10)
    distance = np.concatenate(
        in_parallel(distances, range(0, len(evidence.keys) or 1, CHUNK_PAIRS))
    )
    farthest = np.partition(distance, most)[most] if len(distance) > most else np.inf
    return np.flatnonzero(distance < farthest)


def _cosines(field: Field, left: Ints, right: Ints) -> Floats:
    """By trigrams and by words, or NaN where a value is missing. The best alternatives count."""
    x, y = field.codes[left], field.codes[right]
    if not field.spec.has_alternatives:
        return _of_values(field, x, y)
    best, (pair, one, other) = np.full((2, len(x)), np.nan), field.alternatives.combinations(x, y)
    for row, found in zip(best, _of_values(field.first, one, other), strict=True):
        np.fmax.at(row, pair, found)
    return best


def _of_values(field: Field, x: Ints, y: Ints) -> Floats:
    is_present = (x >= 0) & (y >= 0)
    both = np.tile(np.where(is_present, np.float32(1), np.float32(np.nan)), (2, 1))
    differ = np.flatnonzero(is_present & (x != y))
    if half := HALF_ALIKE.get(field.spec.kind):
        both[:, differ] = half / (half + distance(field, x[differ], y[differ]))
        return both
    both[:, differ] = cosines(field.derived(tfidf_vectors), x[differ], y[differ])
    if field.spec.kind == "text" or field.has_several_words:
        both[1, differ] = cosines(field.derived(_word_vectors), x[differ], y[differ])
    return both


def _word_vectors(field: Field) -> sparse.csr_array:
    matrix = word_matrix(field)
    return weighted_by_rarity(matrix, *field.records_with_words(matrix))
