"""Linkages with errors of both kinds, and their true rates."""

from functools import cache

from linkage_core import link, synthetic
from tests.support.scoring import can_be_told, pair_set

KINDS = ["two files", "one file"]


@cache
def files():
    return synthetic.two_files(1200, noise=3)


@cache
def linkage(kind):
    if kind == "two files":
        a, b, truth = files().a, files().b, files().truth
        run = link(a, b)
    else:
        a, truth = synthetic.one_file(500, repeated=0.6, most_copies=5, noise=3)
        run, b = link(a), a
    return run, can_be_told(truth, a, b, run)


def true_rates(run, truth):
    links, true = pair_set(run.links()), pair_set(truth)
    return {
        "fmr": len(links - true) / len(links),
        "missed_match_rate": len(true - links) / len(true),
    }


def holds(rate, truth):
    return rate.low <= truth <= rate.high
