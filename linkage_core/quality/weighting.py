"""An audit read back: each answered pair, and the number of pairs that it stands for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Bools, Floats, Ints, pair_keys, positions_in, split_keys
from linkage_core.base.errors import refusal
from linkage_core.deciding.imported import ImportedDecisions
from linkage_core.deciding.tally import answered_rows, count_verdicts, read_votes
from linkage_core.quality.basis import AuditBasis, AuditedRun
from linkage_core.quality.questions import clusters_of
from linkage_core.quality.sampling import current_rows, read_numbers
from linkage_core.quality.strata import LINKED, place_pairs


@dataclass(frozen=True, eq=False)
class Audited:
    """The pairs that have a verdict, in order of key."""

    keys: Ints
    task: Ints
    stratum: Ints
    log_odds: Floats
    weights: Floats
    mended: Floats
    """The pairs, among those that it stands for, which its verdict has put right."""
    matches: Floats
    """1 for a match, 0 for a non-match, and NaN where the clerks are unsure."""
    was_unsure: Bools
    """Whether its first verdict was unsure."""
    spans: Ints
    """For each draw with a verdict, the serials from which and up to which it was drawn."""
    is_imported: bool = False
    """`mended` is then a share of a known total, which leaves the estimate no more precise."""

    @property
    def is_link(self) -> Bools:
        """As the linkage decided it, without the audit's verdicts."""
        return LINKED[self.stratum]

    def reaches(self, serials: Ints) -> Bools:
        """Whether the audit covers these records. It does not cover those of a later batch."""
        return np.asarray(_within(serials, self.spans).any(axis=1))


def read_audit(basis: AuditBasis, audit: pd.DataFrame | None) -> Audited | None:
    """None until a pair has a verdict. A pair may have several rows, oldest first."""
    if audit is None or audit.empty:
        return None
    read_numbers(audit, "task")
    if lacking := [name for name in ("id_a", "id_b", "verdict") if name not in audit]:
        raise refusal("audit_lacks_column", column=lacking[0])
    if (answered := answered_rows(current_rows(basis, audit))).empty:
        return None
    tally = count_verdicts(answered, basis.roster)
    firsts = answered.iloc[np.unique(basis.roster.keys_of(answered), return_index=True)[1]]
    weights, spans = _design_weights(firsts, basis.roster.newest(tally.keys))
    stratum, log_odds = place_pairs(basis, tally.keys)
    links, is_link = basis.decisions.resolution.link_keys, LINKED[stratum]
    if is_link.any():
        # The number of links is known, so their weights are scaled to add up to it.
        reached = _within(basis.roster.newest(links), spans).any(axis=1).sum()
        beyond = np.maximum(weights[is_link] - 1, 1e-9)
        weights[is_link] = 1 + beyond * max(reached - is_link.sum(), 0) / beyond.sum()
    if is_imported := isinstance(basis.decisions, ImportedDecisions):
        mended = _mended_in_all(basis, tally.keys, weights, is_link)
    else:
        mended = _mended(basis, tally.keys)
    return Audited(
        keys=tally.keys,
        task=read_numbers(firsts, "task").astype(np.int64),
        stratum=stratum,
        log_odds=log_odds,
        weights=weights,
        mended=np.minimum(mended, weights),
        matches=np.where(tally.lead == 0, np.nan, tally.lead > 0),
        was_unsure=read_votes(firsts) == 0,
        spans=spans,
        is_imported=is_imported,
    )


def _design_weights(pairs: pd.DataFrame, newest: Ints) -> tuple[Floats, Ints]:
    """Each draw gives an estimate of its own, and the weights are those of their weighted mean.

    In a later draw's estimate, the pairs of an earlier one count once each (Des Raj 1956). A draw
    has the more say, the greater the share of the records that it has had answered.
    """
    chance = read_numbers(pairs, "inclusion_probability")
    if not ((chance > 0) & (chance <= 1)).all():
        raise refusal("audit_probability_invalid")
    _, firsts, draw, answered = np.unique(
        read_numbers(pairs, "draw"), return_index=True, return_inverse=True, return_counts=True
    )
    drawn, share, *ends = (
        read_numbers(pairs, name)[firsts]
        for name in ("draw_pairs", "draw_share", "from_record", "to_record")
    )
    if (answered > drawn).any():
        raise refusal("audits_mixed")
    spans, share = np.column_stack(ends).astype(np.int64), share * answered / drawn
    says = _within(newest, spans) * share / (1 - share + 1e-12)
    says /= np.maximum(says.sum(axis=1, keepdims=True), 1e-300)
    own = says[np.arange(len(draw)), draw]
    later = (says * (np.arange(len(firsts)) > draw[:, None])).sum(axis=1)
    return (own / chance + later) * (drawn / answered)[draw], spans


def _within(newest: Ints, spans: Ints) -> Bools:
    return (newest[:, None] >= spans[:, 0]) & (newest[:, None] < spans[:, 1])


def _mended(basis: AuditBasis, keys: Ints) -> Floats:
    """A verdict that joins or parts two clusters changes many pairs. Its rows share those."""
    unaided = basis.decisions.resolution.link_keys
    if basis.links is unaided:
        return np.zeros(len(keys))
    changed, cluster = np.setxor1d(basis.links, unaided, assume_unique=True), clusters_of(basis)

    def between(pairs: Ints) -> Ints:
        one, other = (cluster[side] for side in split_keys(pairs))
        return pair_keys(np.minimum(one, other), np.maximum(one, other))

    edges, counts = np.unique(between(changed), return_counts=True)
    mended, is_changed = np.zeros(len(keys)), positions_in(changed, keys) >= 0
    edge = positions_in(edges, between(keys[is_changed]))
    mended[is_changed] = counts[edge] / np.bincount(edge)[edge]
    return mended


def _mended_in_all(basis: AuditBasis, keys: Ints, weights: Floats, is_link: Bools) -> Floats:
    """Among imported links, a verdict also ends the conflicts of pairs that were not audited.

    Those changes are shared among the errors that were found, by the pairs that each stands for.
    """
    unaided, mended = basis.decisions.resolution.link_keys, np.zeros(len(keys))
    for side, before, after in ((is_link, unaided, basis.links), (~is_link, basis.links, unaided)):
        changed = before[positions_in(after, before) < 0]
        own = np.flatnonzero(side & (positions_in(changed, keys) >= 0))
        unseen = weights[own] - 1
        mended[own] = 1 + (len(changed) - len(own)) * unseen / max(unseen.sum(), 1e-9)
    return mended


def weighted_audit(run: AuditedRun, audit: pd.DataFrame) -> pd.DataFrame:
    """A row for each pair, with all that is needed to work out the published rates by hand.

    `verdict` is what a pair's verdicts come to. A pair that has none has no weight.
    """
    basis = run.basis_of(audit)
    audit = current_rows(basis, audit) if len(audit) else audit
    keys = basis.roster.keys_of(audit) if len(audit) else np.zeros(0, np.int64)
    firsts = np.unique(keys, return_index=True)[1]
    firsts = firsts[np.lexsort((keys[firsts], pd.to_numeric(audit["task"]).to_numpy()[firsts]))]
    table = audit.iloc[firsts].drop(columns=["final", "verdict"], errors="ignore")
    table = table.reset_index(drop=True)
    found = pd.DataFrame(columns=["verdict", "weight", "mended"])
    if audited := read_audit(basis, audit):
        verdict = np.select(
            [audited.matches == 1, audited.matches == 0], ["match", "non_match"], "unsure"
        )
        columns = {"verdict": verdict, "weight": audited.weights, "mended": audited.mended}
        found = pd.DataFrame(columns, index=audited.keys)
    links = np.sort(basis.decisions.resolution.link_keys)
    table = table.assign(linked=positions_in(links, keys[firsts]) >= 0)
    return table.join(found.reindex(keys[firsts]).reset_index(drop=True)).assign(
        links=len(basis.links), non_links=basis.evidence.sources.all_pairs - len(basis.links)
    )
