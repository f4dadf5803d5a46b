"""Turn the always and never rules into votes that a resolver can follow.

A final verdict outranks a rule, and a rule outranks any other verdict. Where always rules
contradict each other or a never rule, they decide nothing, and any verdict counts.
"""

from dataclasses import dataclass

import numpy as np

from linkage_core.base.arrays import Bools, Ints, pair_keys, pairs_within, positions_in, split_keys
from linkage_core.base.errors import refusal
from linkage_core.matching.clusters import Barrier
from linkage_core.matching.components import connected_components
from linkage_core.matching.marginals import single_sides
from linkage_core.planning.rulebook import Rulebook, most_linked
from linkage_core.reading.sources import Sources

ALWAYS_VOTES, FINAL_VOTES = 2**12, 2**40
"""Among clusters, groups merge in the order of their votes: by final verdicts, then by rules."""


@dataclass(frozen=True, eq=False)
class Enforcement:
    """Each array has an entry for each pair."""

    net_votes: Ints
    """Those of the verdicts that are heeded, and those that stand for rules."""
    rule: Ints
    """The first rule that holds."""
    is_forced: Bools
    """That rule decides the pair."""
    is_conflict: Bools
    """That rule would link the pair, but is contradicted, and no verdict has settled it."""
    is_displaced: Bools
    """A rule has linked one of its records, which can have no second link."""
    barrier: Barrier | None = None


def enforce(
    book: Rulebook, keys: Ints, votes: Ints, is_final: Bools, sources: Sources
) -> Enforcement:
    """`keys` include the rulebook's `always_keys`, and `votes` are the verdicts' net votes."""
    how = _among_clusters if sources.is_clustered else _between_files
    return how(book, keys, votes, is_final & (votes != 0), sources)


def _between_files(
    book: Rulebook, keys: Ints, votes: Ints, is_final: Bools, sources: Sources
) -> Enforcement:
    rule, sides = book.first_rule(keys), single_sides(*split_keys(keys), sources.exclusive)

    def has_rival(among: Bools) -> Bools:
        """Whether another of those pairs claims a record that can have one link only."""
        found = np.zeros(len(keys), bool)
        for records in sides:
            found |= np.bincount(records[among], minlength=sources.records)[records] > among
        return found

    is_never = book.says("never", rule) & ~is_final
    is_outranked = has_rival(is_final & (votes > 0)) & ~is_final
    is_always = book.says("always", rule) & ~is_final & ~is_outranked
    is_linked = is_always & ~has_rival(is_always)
    votes = np.where(is_never | ((is_outranked | has_rival(is_linked)) & (votes > 0)), 0, votes)
    # Of the rules' rival links, those are left that the verdicts have not settled.
    is_left = is_always & ~is_linked & (votes == 0) & ~has_rival(votes > 0)
    is_conflict = is_left & has_rival(is_left)
    is_linked |= is_left & ~is_conflict
    votes = np.select([is_linked, is_never], [1, -1], votes)
    return Enforcement(votes, rule, is_linked | is_never, is_conflict, has_rival(is_linked))


def _among_clusters(
    book: Rulebook, keys: Ints, votes: Ints, is_final: Bools, sources: Sources
) -> Enforcement:
    rule, (left, right) = book.first_rule(keys), split_keys(keys)

    def components(edges: Bools) -> Ints:
        return connected_components(left[edges], right[edges], sources.records)

    is_sure = is_final & (votes > 0)
    by_finals = components(is_sure)
    votes = np.where((by_finals[left] == by_finals[right]) & ~is_final, votes.clip(0), votes)

    def is_barred(pairs: Ints) -> Bools:
        one, other = split_keys(pairs)
        return book.says("never", book.first_rule(pairs)) & (by_finals[one] != by_finals[other])

    barrier = is_barred if book.has("never") else None

    def is_broken(chain: Ints, is_apart: Bools) -> Bools:
        """For each pair, whether its left record's chain holds two that must stay apart."""
        broken = np.zeros(sources.records, bool)
        broken[chain[left[is_apart & (chain[left] == chain[right])]]] = True
        for source in np.flatnonzero(np.logical_not(sources.has_duplicates)).tolist():
            broken |= np.bincount(chain[sources.members(source)], minlength=len(chain)) > 1
        if barrier:
            inside = sources.keys(*pairs_within(chain))
            broken[chain[split_keys(inside[barrier(inside)])[0]]] = True
        return broken[chain[left]]

    is_always = book.says("always", rule) & ~is_final
    chain = components(is_always | is_sure)
    is_inside = chain[left] == chain[right]
    is_doubted = is_inside & is_broken(chain, is_final & (votes < 0))
    is_linked = is_always & ~is_doubted
    votes = np.where(is_inside & ~is_doubted & ~is_final & (votes < 0), 0, votes)
    is_conflict = is_always & is_doubted & (votes == 0)
    if (is_doubted & (votes != 0)).any():
        # The verdicts cut and join the broken chains. What is then free of contradiction stands.
        is_matched, is_apart = is_doubted & (votes > 0), is_doubted & (votes < 0)
        group = components(is_matched)
        border = pair_keys(*np.sort([group[left], group[right]], axis=0))
        is_conflict &= positions_in(np.sort(border[is_apart]), border) < 0
        is_mended = is_conflict & ~is_broken(components(is_conflict | is_matched), is_apart)
        is_linked |= is_mended
        is_conflict &= ~is_mended & (group[left] != group[right])
    is_never = book.says("never", rule) & ~is_final & (by_finals[left] != by_finals[right])
    votes = np.select([is_sure, is_linked, is_never], [FINAL_VOTES, ALWAYS_VOTES, 0], votes)
    is_displaced = np.zeros(len(keys), bool)
    return Enforcement(votes, rule, is_linked | is_never, is_conflict, is_displaced, barrier)


def check_chains(book: Rulebook) -> None:
    """Refuse always rules whose links, each few enough, chain into clusters of absurd size."""
    if book.sources.is_clustered:
        keys = book.always_keys[book.says("always", book.first_rule(book.always_keys))]
        sizes = np.bincount(connected_components(*split_keys(keys), book.sources.records))
        if (sizes * (sizes - 1) // 2).sum() > most_linked(book.sources):
            raise refusal("always_chains_too_long", largest=sizes.max())
