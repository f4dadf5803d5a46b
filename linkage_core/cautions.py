"""When a first fit is not to be taken at face value."""

import numpy as np
from scipy.special import expit

from linkage_core.association import CODED_KINDS
from linkage_core.evidence import Evidence
from linkage_core.models.protocol import Scores
from linkage_core.models.shortlist import shortlist
from linkage_core.spec import Cardinality

FEWEST_RECORDS = 20
WEAK = 0.7
"""The fields are weak if the model gives the average match less than this probability."""
CARE = "Take care: "
"""It marks the cautions among a run's notes."""


def cautions(evidence: Evidence, scores: Scores, cardinality: Cardinality) -> list[str]:
    return [CARE + note for note in _doubts(evidence, scores, cardinality)]


def _doubts(evidence: Evidence, scores: Scores, cardinality: Cardinality) -> list[str]:
    layout = evidence.layout
    if layout.records < FEWEST_RECORDS:
        return [f"{layout.records} records are too few to learn a model from. Check every link."]
    if not len(evidence.keys):
        return ["Blocking found no pair to compare, so there are no links. Try other passes."]
    probability = expit(scores.competed(shortlist(evidence, scores)[0], cardinality, exact=False))
    notes = []
    # The rarest pattern of agreement that a typical record could show.
    bits = sum(
        -np.log2(np.minimum(shares[1 : scale.exact_count + 1].sum(), 1))
        if scale.exact_count
        else 10
        for scale, shares in zip(evidence.scales, evidence.shares, strict=True)
    )
    too_coarse = bits < np.log2(max(layout.size_a, layout.size_b)) + 2
    has_links = (probability > 0.5).any()
    if too_coarse or (has_links and probability @ probability < WEAK * probability.sum()):
        notes.append(
            "The fields are too weak to tell most records apart, so many links will be wrong or "
            "missing. Add a column that identifies, such as a name or a birth date."
        )
    elif not has_links:
        what = "the file repeats nobody" if layout.is_deduplication else "the files share nobody"
        notes.append(f"No pair agrees well enough to be linked. It seems that {what}.")
    identifying = {scale.field for scale in evidence.scales if scale.kind not in CODED_KINDS}
    if has_links and len(identifying) == 1 and cardinality == "many-to-many":
        notes.append(
            f'Only "{min(identifying)}" identifies, so nothing shows how often different records '
            "look alike. The probabilities are a guess until clerks have reviewed some pairs."
        )
    return notes
