"""The groups of records from which an audit's tasks are drawn, and the chance of each.

Any positive chances give an unbiased estimate. These make it precise: every link has the same
claim to be drawn, and the non-links that look most like matches have a claim as good.
"""

from dataclasses import dataclass

import numpy as np

from linkage_core.base.arrays import Bools, Floats, Ints, pair_keys
from linkage_core.base.spilling import release, spilled
from linkage_core.quality.basis import AuditBasis
from linkage_core.quality.proportional import proportional_chances, systematic_sample
from linkage_core.quality.questions import (
    Groups,
    Questions,
    compared_pairs,
    link_questions,
    model_questions,
    retrieved_questions,
)

MOST_SEARCHED, LEAST_SEARCHED, SEARCHED_A_TASK, SEARCH_WORK = 12_000, 3_000, 4, 3 * 10**9
"""Candidates are looked for only for a sample of the groups. A search takes longer among more
records, so their number times that of the groups is held to SEARCH_WORK where it can be."""
TOP_CLAIM, REACH = 4.0, 0.15
"""The most suspect non-link has this claim, where a link has 1. At the rank of REACH times the
number of links, the claim has halved. Beyond that, each doubling of the rank gets as many tasks."""
EVEN_SHARE, DOUBT_SHARE = 0.1, 0.5
"""Further claims, as shares of those: of any record that might have another match, and of the
decisions that the model doubts."""
LINKS_SHARE = 0.4
"""The least share of all claims that the links have merely as links."""


@dataclass(frozen=True, eq=False)
class Frame:
    groups: Groups
    questions: Questions
    merits: Floats
    """For each question, its claim to a place in a task of its group."""
    claims: Floats
    """For each group, its claim to a task. It is 0 for one that was not searched."""
    searched: Floats
    """For each group, the chance that it had to be searched."""

    @property
    def room(self) -> Ints:
        """For each group, the most tasks that it can give: one for each record, or for a pair."""
        return np.where(self.groups.sizes > 2, self.groups.sizes, 1) * (self.claims > 0)


def make_frame(basis: AuditBasis, tasks: int, asked: Ints, first_record: int) -> Frame:
    """Without the `asked` pairs, and only for pairs with a record from `first_record` on."""
    affordable = max(SEARCH_WORK // basis.evidence.sources.records, LEAST_SEARCHED)
    most = max(min(affordable, MOST_SEARCHED), SEARCHED_A_TASK * tasks)
    about = basis, most, asked, first_record
    return basis.memo.get(
        (most, asked.tobytes(), first_record), lambda: spilled(_make_frame(*about))
    )


def _make_frame(basis: AuditBasis, most: int, asked: Ints, first_record: int) -> Frame:
    groups = spilled(Groups.of(basis, first_record))
    links, is_searched = spilled(link_questions(basis, groups)), groups.can_own
    searched: Floats = np.ones(len(is_searched))
    if is_searched.sum() > most:
        units = basis.decisions.resolution.pairs
        rough = model_questions(basis, groups, units[units < len(basis.evidence.keys)], is_searched)
        rough = spilled(links.joined(rough))
        claims = _claims(groups, rough, links, searched)[1]
        del rough
        # The retrieval may find what the model has not, so a third are chosen blindly.
        claims = (claims + claims[is_searched].mean() / 2 + 1e-9) * is_searched
        searched = proportional_chances(claims, most, np.ones(len(claims)))
        rng = np.random.default_rng([basis.seed, len(asked), first_record])
        is_searched = np.bincount(systematic_sample(searched, rng), minlength=len(claims)) > 0
    release()
    questions = links.among(is_searched[links.owner]).joined(
        model_questions(basis, groups, compared_pairs(basis, groups, is_searched), is_searched),
        retrieved_questions(basis, groups, is_searched),
    )
    is_asked = np.isin(
        pair_keys(questions.owner, questions.other), pair_keys(*groups.owners_first(asked))
    )
    questions = questions.among(~is_asked | (questions.pairs > 1))
    return Frame(groups, questions, *_claims(groups, questions, links, searched), searched)


def _claims(
    groups: Groups, questions: Questions, links: Questions, searched: Floats
) -> tuple[Floats, Floats]:
    """Of each question, and of each group. One that was searched stands for those that were not."""
    owner, stands_for = questions.owner, 1 / searched[questions.owner]

    def by_group(values: Floats | Bools, power: int = 1) -> Floats:
        return np.bincount(owner, values**power, len(searched)) ** (1 / power)

    def total(of_groups: Floats | Ints) -> float:
        return float((of_groups / np.maximum(searched, 1e-12)).sum())

    # Where a record has its one link, it can only have missed a match if that link is false.
    contends = ~questions.is_link & ~(groups.is_single & np.isin(owner, links.owner))
    reach = REACH * max(links.pairs.sum(), groups.can_own.sum() / 50, 50)
    suspicion = np.zeros(len(owner))
    for score in (questions.log_odds, questions.cosine):
        ranks = _ranks(score, questions.pairs * contends * stands_for)
        suspicion += TOP_CLAIM / 2 * questions.pairs / (1 + ranks / reach)
    as_link = questions.pairs * questions.is_link * 1.0
    # A task shows several questions at one cost, so their claims add up as variances do.
    of_links, others = by_group(as_link), by_group(suspicion * contends, 2)
    both, members = total(of_links + others), groups.sizes * (by_group(contends) > 0)
    doubt = questions.pairs * questions.doubt**0.5
    doubt *= DOUBT_SHARE * both / max(total(by_group(doubt, 2)), 1e-12)
    others += by_group(doubt, 2) + members * min(EVEN_SHARE * both / max(total(members), 1), 1)
    room = max(total(of_links), 1) * (1 / LINKS_SHARE - 1)
    others *= min(room / max(total(others), 1e-12), 1)
    claims = of_links + others + 1e-9 * (by_group(np.ones(len(owner))) > 0)
    merits = np.where(questions.is_link, 10 * TOP_CLAIM * as_link, suspicion) + doubt
    return merits, claims / np.maximum(searched, 1e-12)


def _ranks(score: Floats, pairs: Floats) -> Floats:
    """The pairs with a higher score, and half of those with the same."""
    level = np.unique(-score, return_inverse=True)[1]
    at_level = np.bincount(level, pairs)
    ranks: Floats = (np.cumsum(at_level) - at_level / 2)[level]
    return ranks
