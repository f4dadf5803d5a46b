"""The candidate models: Larsen and Rubin's first phase (Scanu 7.2.1).

Likelihood cannot choose among them, since a model that takes relatives for matches fits as well
as one that does not. What decides is whether rivals are there to expose such pairs. If they are,
the flexible candidates are trusted; if not, only those that are held back by constraints.
"""

from dataclasses import dataclass

from linkage_core.models.latent_classes import LatentClasses, match_probabilities, run_em
from linkage_core.models.lookalikes import with_lookalikes
from linkage_core.models.protocol import Labels
from linkage_core.models.relatives import find_relatives
from linkage_core.models.starts import start, untied, with_careless_matches
from linkage_core.models.table import PatternTable
from linkage_core.progress import Progress, part
from linkage_core.resources import in_parallel
from linkage_core.spec import Cardinality

ITERATIONS = 100
FEW_ITERATIONS = 10
"""For a variant that is meant to stay near the model that it starts from."""
WELL_CONTESTED = 0.25
"""The share of the smaller file that must have a match before competition can be relied on."""
COLLAPSE = 0.5
"""Freed relatives that leave less than this share of the matches have taken true ones."""
TOO_FEW = 0.85
"""Competition exposes false matches but not lost ones, so a candidate is not trusted if it finds
less than this share of the matches that two others find."""


@dataclass(frozen=True, eq=False)
class CandidateModel:
    name: str
    classes: LatentClasses
    is_trusted: bool
    """Only the trusted are blended at first. Verdicts can give any of them a say."""


def fit_candidate_models(
    table: PatternTable, cardinality: Cardinality, progress: Progress
) -> list[CandidateModel]:
    """The first is the main model, which EM runs to convergence. The others start from it."""
    layout, relatives = table.cells.evidence.layout, find_relatives(table.cells.evidence)

    def em(model: LatentClasses, iterations: int) -> LatentClasses:
        return run_em(model, table, cardinality, Labels(), iterations)

    progress("Fitting the model", 0)
    main = em(start(table, [(0.6, 0.1)], relatives), ITERATIONS)
    careless_start = with_careless_matches(main)
    progress = part(progress, 0.3, 1)
    if cardinality == "one-to-one" and main.matches > WELL_CONTESTED * layout.smaller:
        flexible, careless, freed = in_parallel(
            lambda variant: em(*variant),
            [
                (untied(start(table, [(0.8, 0.03), (0.4, 0.2)], relatives)), 3 * FEW_ITERATIONS),
                (careless_start, 2 * FEW_ITERATIONS),
                (untied(main), FEW_ITERATIONS),
            ],
            lambda done: progress("Fitting the model", done),
        )
        models = {
            "tied relatives": main,
            "careless matches": careless,
            "free relatives": freed,
            "all free": flexible,
        }
        enough = TOO_FEW * sorted(model.matches for model in models.values())[-2]
        return [
            CandidateModel(name, model, model.matches >= enough) for name, model in models.items()
        ]
    progress("Fitting the model", 0)
    careless = em(careless_start, 2 * FEW_ITERATIONS)
    progress("Fitting the model", 0.5)
    strict = with_lookalikes(main, table, match_probabilities(main, table, cardinality), relatives)
    candidates = [
        CandidateModel("tied relatives", main, strict is None),
        CandidateModel("careless matches", careless, False),
    ]
    if strict is not None:
        strict = em(strict, FEW_ITERATIONS)
        candidates.append(CandidateModel("look-alikes", strict, True))
    free = em(untied(strict or main), FEW_ITERATIONS)
    has_collapsed = free.matches < COLLAPSE * (strict or main).matches - 10
    return [*candidates, CandidateModel("free relatives", free, not has_collapsed)]
