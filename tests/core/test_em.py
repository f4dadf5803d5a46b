"""EM on pattern counts drawn from a known model."""

from itertools import product

import numpy as np
import pytest
from linkage_core.models.latent_classes import run_em
from linkage_core.models.starts import lenient_log_odds, start

from linkage_core.arrays import pair_keys
from linkage_core.evidence import Evidence, Outside, Scale
from linkage_core.layout import Layout
from linkage_core.models.protocol import Labels
from linkage_core.models.table import make_table

M, U = np.array([0.95, 0.9, 0.8, 0.85, 0.7]), np.array([0.01, 0.05, 0.1, 0.02, 0.3])
SIZE, MATCHES = 600, 3000


@pytest.fixture(scope="module")
def table():
    """Every pair of two files, with each pattern as often as the model expects."""
    agrees = np.array(list(product([True, False], repeat=len(M))))
    expected = sum(
        count * np.where(agrees, p, 1 - p).prod(axis=1)
        for count, p in ((MATCHES, M), (SIZE**2 - MATCHES, U))
    )
    pattern_of = np.repeat(
        np.arange(len(agrees)), np.diff(np.cumsum(expected).round(), prepend=0).astype(int)
    )
    left, right = np.divmod(np.arange(SIZE**2), SIZE)
    nothing = np.zeros(0, int)
    evidence = Evidence(
        layout=Layout(SIZE, SIZE),
        scales=tuple(
            Scale(n, n, "category", ("missing", "exact", "different"), (1.0,)) for n in "abcde"
        ),
        keys=pair_keys(left, right + SIZE),
        found_by=np.ones(SIZE**2, int),
        pattern_of=pattern_of,
        patterns=(2 - agrees).astype(np.uint8),
        outside=Outside(nothing, nothing, nothing),
        codes={},
    )
    return make_table(evidence, lenient_log_odds(evidence), Labels(), seed=0)


def fit(table, iterations):
    return run_em(start(table, [(0.6, 0.1)]), table, "many-to-many", Labels(), iterations)


def test_known_parameters_are_recovered(table):
    model = fit(table, 300)
    assert model.converged
    assert model.matches == pytest.approx(MATCHES, rel=0.02)
    assert np.exp(model.m.log_cells[::2, 0]) == pytest.approx(M, abs=0.01)
    assert np.exp(model.u.log_cells[::2, 0]) == pytest.approx(U, rel=0.02)


def test_the_likelihood_never_falls(table):
    def log_likelihood(model):
        share = model.matches / SIZE**2
        m, u = (np.exp(side.expect(table.indicators)[0]) for side in (model.m, model.u))
        return table.totals @ np.log(share * m + (1 - share) * u)

    assert (np.diff([log_likelihood(fit(table, steps)) for steps in range(1, 8)]) > 0).all()


def test_running_out_of_iterations_is_not_called_convergence(table):
    assert not fit(table, 3).converged
