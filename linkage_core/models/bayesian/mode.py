"""The configuration of links with the highest posterior probability (Scanu 7.3.2)."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from linkage_core.arrays import Floats, Ints, split_keys
from linkage_core.models.bayesian.chains import Target
from linkage_core.models.bayesian.links import Graph
from linkage_core.models.bayesian.parameters import Parameters

STEPS = 10


def find_mode(target: Target, parameters: Parameters, draws: Sequence[Ints]) -> Ints:
    """Climb from the best draw: estimate the weights, take the heaviest links, and repeat."""
    heights = [target.log_posterior(parameters, draw) for draw in draws]
    mode, height = draws[int(np.argmax(heights))], max(heights)
    for _ in range(STEPS):
        gains = target.with_verdicts(parameters.expect(mode))
        links = _heaviest(target.graph, gains - np.log(target.graph.sides.choices(len(mode))))
        if (reached := target.log_posterior(parameters, links)) <= height + 1e-6:
            break
        mode, height = links, reached
    return np.sort(mode)


def _heaviest(graph: Graph, gains: Floats) -> Ints:
    pairs = np.flatnonzero(gains > 0)
    row = np.unique(graph.sides.chooser_of(graph.keys[pairs]), return_inverse=True)[1]
    other = split_keys(graph.keys[pairs])[graph.sides.choosers.start == 0]
    column = np.unique(other if graph.sides.is_exclusive else pairs, return_inverse=True)[1]
    if not len(pairs):
        return pairs
    # Each row gets a column of its own, which stands for no link.
    choices = sparse.csr_array((gains[pairs] + 1, (row, column)))
    both = sparse.hstack([choices, sparse.eye_array(choices.shape[0])], format="csr")
    taken = min_weight_full_bipartite_matching(both, maximize=True)[1]
    return pairs[taken[row] == column]
