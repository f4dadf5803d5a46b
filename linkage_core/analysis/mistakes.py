"""How many links are false and how many matches are missed, as the audit gives them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Floats
from linkage_core.base.messages import Message
from linkage_core.linkage.run import Run
from linkage_core.quality.findings import interpret
from linkage_core.quality.rates import Errors
from linkage_core.quality.strata import LINKED, Stratum, column, likely_errors, split_errors
from linkage_core.quality.totals import Total

Basis = Literal["model", "audit"]
UNAUDITED = Message("analysis_unaudited")
DRAWS = 2_000


@dataclass(frozen=True, eq=False)
class LinkageErrors:
    source: Basis
    strata: list[Stratum]
    readings: list[Errors]
    """The likeliest, then the same under other readings of the unsure verdicts."""

    def shares(self) -> tuple[Floats, Floats]:
        """`split_errors` for each draw of the false links.

        They lie where the audit or the model puts them, but any one may lie among all the links.
        """
        false, pairs = self.readings[0].false, column(self.strata, "pairs") * LINKED
        where = likely_errors(self.strata) * LINKED + 1e-9 * pairs
        anywhere = np.random.default_rng(0).random((DRAWS, 1)) * false.next_weight / 2
        where = where + anywhere * pairs / pairs.sum()
        errors = false.draws(DRAWS, 1)[:, None] * where / where.sum(axis=1, keepdims=True)
        return split_errors(self.strata, errors)

    def net_misses(self) -> list[Floats]:
        """Draws of the missed matches less the false links, for each reading.

        An audit cannot find every match. So a last set has the model's guess of the misses,
        where that is more.
        """
        net = [x.missed.draws(DRAWS, 0) - x.false.draws(DRAWS, 1) for x in self.readings]
        guess = Total.guessed(column(self.strata, "expected_errors")[~LINKED].sum(), 0)
        more = guess.draws(DRAWS, 0) - self.readings[0].missed.draws(DRAWS, 0)
        return [*net, net[0] + np.maximum(more, 0)]


def linkage_errors(run: Run, audit: pd.DataFrame | None) -> LinkageErrors:
    findings = interpret(run.basis_of(audit), audit)
    readings = [findings.errors(matches) for matches in findings.readings]
    return LinkageErrors("audit" if findings.audited else "model", findings.strata(), readings)
