"""The recipe of docs/quality.md, as a methodologist would follow it. It uses nothing of ours."""

from math import ceil, floor

from scipy.stats import gamma, hmean


def intervals_by_hand(audit):
    """The estimate and the limits of each rate, from audit.csv with no unsure verdict in it."""
    rows = audit[audit["verdict"].isin(["match", "non_match"])].copy()
    linked, weight = rows["linked"].astype(bool), rows["weight"]
    links, non_links = rows[["links", "non_links"]].iloc[0]
    is_false, is_missed = (
        linked & (rows["verdict"] != "match"),
        ~linked & (rows["verdict"] == "match"),
    )
    left = weight - rows["mended"]
    unseen = (weight - rows["mended"].clip(lower=1)).clip(lower=0)

    def variance(errors):
        sums = [(errors * each).groupby(rows["task"]).sum() for each in (weight, unseen)]
        return (sums[0] * sums[1]).sum()

    def point(level, mean, spread):
        return gamma.ppf(level, mean**2 / spread, scale=spread / mean) if mean else 0

    def count(errors, spread, more):
        total, rest = left[errors].sum(), unseen[errors].sum()
        low, high = (
            point(0.025, rest, spread),
            point(0.975, rest + more, spread + more * (more + 1)),
        )
        return [total, floor(total - rest + low), ceil(total - rest + high)]

    one_false = (weight * (weight - 1))[linked].sum() / weight[linked].sum()
    typical = hmean(weight[~linked & (weight > 1.000001)].groupby(rows["task"]).min())
    one_missed = max([typical, one_false + 1, *weight[is_missed]]) - 1
    false = count(is_false, variance(is_false), one_false)
    missed, right = count(is_missed, variance(is_missed), one_missed), links - false[0]
    in_rate = count(is_missed, variance(is_missed + is_false * missed[0] / right), one_missed)
    return {
        "fmr": [each / links for each in false],
        "fnr": [each / non_links for each in missed],
        "missed_match_rate": [each / (right + each) for each in in_rate],
    }
