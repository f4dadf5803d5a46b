"""Whether stored arrays fit together. The compiled loops trust every length and position."""

from collections.abc import Sized
from dataclasses import replace

import numpy as np

from linkage_core.base.arrays import Ints, split_keys
from linkage_core.base.errors import refusal
from linkage_core.comparing.evidence import Evidence, UnblockedSample
from linkage_core.comparing.levels import comparisons_of
from linkage_core.deciding.history import BatchHistory
from linkage_core.deciding.tally import Tally
from linkage_core.importing.links import ImportedLinks
from linkage_core.linkage.entities.table import ENDED, EVENTS, MERGED, Entities
from linkage_core.models.protocol import Model
from linkage_core.planning.linkage_plan import LinkagePlan
from linkage_core.planning.rulebook import Rulebook
from linkage_core.reading.record_index import RecordIndex
from linkage_core.reading.sources import Sources
from linkage_core.spec import Spec

CHUNK_PAIRS = 2**16


def check_evidence(evidence: Evidence, roster: RecordIndex, history: BatchHistory | None) -> None:
    sources = evidence.sources
    _check_roster(roster, sources)
    _check_pairs(evidence.keys, sources, evidence.pattern_of, evidence.found_by)
    unblocked = evidence.unblocked
    _check_pairs(unblocked.keys, sources, unblocked.pattern_of, unblocked.weights, is_sorted=False)
    for pairs in (evidence, unblocked):
        _check_positions(pairs.pattern_of, len(evidence.patterns), "patterns")
    for comparison, levels in zip(evidence.comparisons, evidence.patterns.T, strict=True):
        _require(len(comparison.labels) >= comparison.exact_count + 2, "levels")
        _check_positions(levels, len(comparison.labels), "levels")
        _check_positions(
            np.array(comparison.given + comparison.repeats, int),
            len(evidence.comparisons),
            "comparisons",
        )
    for codes in evidence.codes.values():
        _check_codes(codes, sources.records, sources)
    _check_positions(evidence.surplus, sources.records, "copies")
    if alike := evidence.resemblance:
        _require(alike.whole.ndim == alike.by_field.ndim == len(alike.whole) == 2, "pairs")
        _check_pairs(alike.keys, sources, alike.whole.T, alike.by_field.T)
        _require((evidence.plausible >= 0).all(), "pairs")
    if history:
        _check_pairs(history.judged, sources)
        lengths = len(history.arrival), len(history.standing)
        _require(lengths == (sources.records, len(evidence.keys)), "batches")


def check_model(model: Model, evidence: Evidence) -> None:
    """A model is of these comparisons if it can weigh one of their patterns."""
    # Where there are no pairs, a sampler would take the sample for the evidence of its own fit.
    if len(evidence.keys):
        none = np.zeros(0, np.int64)
        evidence = replace(
            evidence,
            keys=none,
            found_by=none,
            pattern_of=none,
            patterns=evidence.patterns[:1],
            unblocked=UnblockedSample(none, none, np.zeros(0)),
            resemblance=None,
        )
    scores = model.score(evidence)
    _require(
        scores.weights.shape == scores.deviations.shape == (len(evidence.patterns),), "weights"
    )


def check_tally(tally: Tally, sources: Sources) -> None:
    _check_pairs(tally.keys, sources, tally.lead, tally.decided, tally.looks)
    _check_pairs(tally.finals, sources)
    _check_pairs(tally.overrides, sources)


def check_imported(imported: ImportedLinks | None, sources: Sources) -> None:
    if imported:
        by_pair = imported.probability, imported.is_link, imported.own_log_odds
        _check_pairs(imported.keys, sources, *by_pair)
        _check_pairs(imported.own_links, sources)
        _require(imported.is_link.dtype == bool, "pairs")


def check_rulebook(book: Rulebook | None, spec: Spec, sources: Sources) -> None:
    _require((book.rules if book else ()) == spec.rules, "rules")
    if book is None:
        return
    specs = [tuple(condition.spec for condition in own) for own in book.conditions]
    _require(specs == [rule.conditions for rule in spec.rules], "rules")
    _require(book.sources.deliveries == sources.deliveries, "rules")
    _require(book.sources.within == sources.within, "rules")
    _check_pairs(book.always_keys, sources)
    for condition in (condition for own in book.conditions for condition in own):
        for operand in condition.operands:
            _check_codes(operand.codes, len(condition.values), sources)
            _require(len(operand.cleaners) == len(sources), "rules")


def check_plan(plan: LinkagePlan, evidence: Evidence | None) -> None:
    """With `evidence`, it must also be the plan from which that came."""
    sources = plan.sources
    _check_roster(plan.roster, sources)
    for field in plan.fields.values():
        _check_codes(field.codes, len(field.values), sources)
    for partners in plan.passes:
        _require(len(partners.firsts) == len(partners.counts) == len(plan.space.leading), "blocks")
        for numbers in (partners.firsts, partners.counts, partners.firsts + partners.counts):
            _check_positions(numbers, len(partners.others) + 1, "blocks")
        _check_positions(partners.others, sources.records, "blocks")
    if evidence:
        comparisons = comparisons_of(plan.spec, plan.fields, evidence.comparisons)
        levels = [tuple(comparison.labels) for comparison in comparisons]
        _require(sources.deliveries == evidence.sources.deliveries, "records")
        _require(levels == [comparison.labels for comparison in evidence.comparisons], "levels")


def check_entities(entities: Entities) -> None:
    """Every id that is out of use must lead, by ever later steps, to one in use or to none."""
    issued, events = entities.issued, entities.events
    _require(len(entities.serials) == len(entities.former) == sum(map(len, entities.ids)), "ids")
    _require(events.ndim == 2 and events.shape[1] == 5, "entities")
    steps, kinds, own, others, _ = events.T
    _check_positions(kinds, len(EVENTS), "entities")
    for serials, least in ((entities.serials, 0), (entities.former, -1), (own, 0), (others, -1)):
        _check_positions(serials, issued, "entities", least)
    _require(0 < issued <= len(entities.serials) + len(events), "entities")
    retired, successor = np.full((2, issued + 1), -1)
    is_retirement = (kinds == MERGED) | (kinds == ENDED)
    retired[own[is_retirement]] = steps[is_retirement]
    successor[own[is_retirement]] = others[is_retirement]
    retired[entities.serials] = retired[-1] = entities.step + 1
    is_sound = (retired > entities.step) | (retired > 0) & (retired[successor] > retired)
    _require(is_sound.all(), "entities")


def _check_roster(roster: RecordIndex, sources: Sources) -> None:
    _require(len(roster.carried) <= min(sources.records, roster.next_carried), "records")
    _check_positions(np.array(sources.deleted, np.int64), sources.records, "ids")
    _require(len(roster.removed) in (0, len(sources)), "ids")
    _require(tuple(map(len, roster.ids)) == sources.sizes, "ids")
    _require(len(roster.rows) == len(roster.places) == sources.records, "ids")
    _require(len(sources.source_of) == sources.records, "ids")
    _require((np.maximum(roster.rows, roster.places)[~sources.is_live] == -1).all(), "rows")
    for source, first in enumerate(np.cumsum([0, *sources.sizes[:-1]])):
        own = sources.members(source)
        for positions in (roster.rows[own], roster.places[own] - first):
            _check_positions(positions, len(own), "rows")
            _require(np.count_nonzero(np.bincount(positions)) == len(own), "rows")


def _check_codes(codes: Ints, values: int, sources: Sources) -> None:
    _require(len(codes) == sources.records, "values")
    _check_positions(codes, values, "values", least=-1)


def _check_pairs(keys: Ints, sources: Sources, *columns: Sized, is_sorted: bool = True) -> None:
    """Each of `columns` has an entry for each pair."""
    _require(keys.dtype == np.int64 and keys.ndim == 1, "pairs")
    _require(all(len(column) == len(keys) for column in columns), "pairs")
    _check_positions(keys, sources.records << 32, "pairs")
    # In slices that stay in the cache. Each overlaps the next by one key.
    for start in range(0, len(keys), CHUNK_PAIRS):
        some = keys[start : start + CHUNK_PAIRS + 1]
        left, right = split_keys(some)
        _check_positions(right, sources.records, "pairs")
        _require(not sources.has_deleted(some).any(), "pairs")
        one, other = sources.source_of[left], sources.source_of[right]
        _require(
            ((one < other) | (one == other) & (left < right) & sources.is_clustered).all(), "pairs"
        )
        _require(not is_sorted or (some[:-1] < some[1:]).all(), "pairs")


def _check_positions(positions: Ints, beyond: int, what: str, least: int = 0) -> None:
    _require(positions.ndim == 1 and positions.dtype.kind in "iu", what)
    _require(not len(positions) or least <= positions.min() <= positions.max() < beyond, what)


def _require(holds: object, what: str) -> None:
    if not holds:
        raise refusal("stored_run_inconsistent", what=what)
