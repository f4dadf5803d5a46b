"""Non-matches that agree in all but one respect: twins, a son named after his father, branches.

No count of patterns can tell them from matches with one gross error. So the model is told what
is plausible: gross errors are rare, and look-alikes are a small share of the relatives that the
data do show, or else they make implausibly large clusters.
"""

from dataclasses import replace

import numpy as np

from linkage_core.arrays import Bools, Floats
from linkage_core.association import PLACES
from linkage_core.evidence import ABSENT, CLOSE, NEAR, Evidence
from linkage_core.models.latent_classes import LatentClasses, Mixture
from linkage_core.models.relatives import Relatives
from linkage_core.models.table import PatternTable

GROSS_ERRORS = 0.03
"""The share of matches that may differ wholly in a field that identifies."""
SHARE_OF_HOUSEMATES = 0.02


def with_lookalikes(
    model: LatentClasses, table: PatternTable, posterior: Floats, relatives: list[Relatives]
) -> LatentClasses | None:
    """A start in which the matches' excess of gross errors belongs to look-alikes instead."""
    cells, evidence = table.cells, table.cells.evidence
    states = evidence.states_of(table.patterns).T
    kinds = np.array([scale.kind for scale in evidence.scales])
    household = next((kin for kin in relatives if kinds[kin.anchor] in PLACES), None)
    room = _beyond_usual_clusters(table, posterior)
    posterior = posterior * table.weights
    unshared = np.zeros(len(kinds), bool)
    if household:
        together = (states[:, household.anchor] != ABSENT) & (states[:, household.anchor] <= CLOSE)
        housemates = table.totals[together].sum() - posterior[together[table.rows]].sum()
        room += SHARE_OF_HOUSEMATES * min(housemates, 2 * evidence.layout.records)
        unshared = (
            household.tied & np.isin(kinds, ["identifier", "email"]) & ("person_name" in kinds)
        )

    m = np.exp(model.m.log_cells)
    # Even twins have numbers of their own, so a pair that shares one is no look-alike.
    own_numbers = ((states[:, unshared] == ABSENT) | (states[:, unshared] > CLOSE)).all(axis=1)
    classes, ties, sizes = [], [], []
    for respect in _respects(evidence, household):
        differs = own_numbers & ((states[:, respect] >= NEAR).mean(axis=1) > 0.5)
        gross = float(posterior[differs[table.rows]].sum())
        size = min(gross - GROSS_ERRORS * (posterior.sum() - gross), room)
        if size > max(1, 0.25 * gross):
            ties.append((respect | unshared)[cells.comparison])
            classes.append(np.where(ties[-1], model.u.log_cells[:, 0], model.m.log_cells[:, 0]))
            sizes.append(size)
            m[respect[cells.comparison] & (cells.state >= NEAR)] *= 1 - size / gross
    if not classes:
        return None
    log_shares = np.append(model.u.log_shares, np.log(np.array(sizes) / table.totals.sum()))
    return replace(
        model,
        m=Mixture(np.log(cells.probabilities(m)), model.m.log_shares),
        u=Mixture(np.column_stack([model.u.log_cells, *classes]), log_shares),
        matches=max(model.matches - sum(sizes), 1),
        tied=np.column_stack([model.tied, *ties]),
        held=np.any(ties, axis=0),
        most=np.append(model.most, np.full(len(sizes), room)),
    )


def _respects(evidence: Evidence, household: Relatives | None) -> list[Bools]:
    """The sets of comparisons in which look-alikes may differ. People move house; sites do not."""
    kinds = np.array([scale.kind for scale in evidence.scales])
    if "person_name" not in kinds:
        is_whole = [scale.name == scale.field for scale in evidence.scales]
        identifies = np.isin(kinds, ["address", "text", "name"]) & is_whole
        return list(np.eye(len(kinds), dtype=bool)[identifies])
    if household is None:
        return []
    groups = (["person_name"], ["date", "date_part"])
    return [own for group in groups if (own := household.tied & np.isin(kinds, group)).any()]


def _beyond_usual_clusters(table: PatternTable, posterior: Floats) -> float:
    """The matches of records that have over twice the usual number of partners."""
    left, right = table.records
    partners = np.bincount(np.append(left, right), np.tile(posterior, 2))
    partners = partners[partners > 0.5]
    if not len(partners):
        return 0.0
    return float(np.maximum(partners - 2 * np.median(partners) - 1, 0).sum() / 2)
