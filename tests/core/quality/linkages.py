"""Linkages with errors of both kinds, and their true rates."""

from functools import cache

import pandas as pd

from linkage_core import link, synthetic
from tests.support.scoring import pair_set

KINDS = ["two files", "one file"]


@cache
def files():
    return synthetic.two_files(1200, noise=3)


@cache
def linkage(kind):
    """The truth lacks the matches with fewer than three equal values, which no clerk could tell."""
    if kind == "two files":
        a, b, truth = files().a, files().b, files().truth
        run = link(a, b)
    else:
        a, truth = synthetic.one_file(500, repeated=0.6, most_copies=5, noise=3)
        run, b = link(a), a
    one, other = (
        x.set_index("id").loc[truth[ids]].to_numpy() for x, ids in ((a, "id_a"), (b, "id_b"))
    )
    can_tell = ((one == other) & (one != "")).sum(axis=1) >= 3
    return run, pd.concat([truth[can_tell], truth[~can_tell].merge(run.links())[[*truth]]])


def true_rates(run, truth):
    links, true = pair_set(run.links()), pair_set(truth)
    return {
        "fmr": len(links - true) / len(links),
        "missed_match_rate": len(true - links) / len(true),
    }


def holds(rate, truth):
    return rate.low <= truth <= rate.high
