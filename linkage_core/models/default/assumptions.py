"""All that the default model takes for granted. The value is stored with each fit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Assumptions:
    sure_agreement: float = 0.7
    """EM starts from the pairs that agree on this share of the identifying evidence."""
    corroborating_agreement: float = 0.9
    """A pair counts towards a comparison's m if it agrees on this share of the other evidence."""
    own_say: float = 0.1
    """A person's name may corroborate itself, with this part of its usual share."""
    overlap_power: float = 3.0
    """Uncorroborated pairs count by the matched share of the smaller file, to this power."""
    steepness: float = 20.0
    """Of the logistic curve that stands in for each of those two thresholds."""
    names_apart: float = 0.3
    titles_apart: float = 0.07
    """At most these shares of the matches are far apart on a person's name, and on a thing's."""
    context_weight: float = 0.05
    """The identifying share of a comparison whose role is context is multiplied by this."""
    sharing_power: float = 2.0
    """How fast a comparison's identifying share falls when non-matches share its values."""
    differing_comparisons: int = 5
    """On so many comparisons, names first, pairs are seen to differ plainly."""
    sparse_share: float = 0.45
    """A pair that lacks this share of the evidence has a weight of its own."""
    capped_share: float = 0.75
    """Related non-matches are held near chance on this share of the identifying evidence."""
    related_lift: float = 0.5
    """On close agreement they may go this far from chance towards m, elsewhere all the way."""
    related_classes: int = 6
    unshared_share: float = 0.3
    """A comparison with a greater identifying share than this starts no class of relatives."""
    match_classes: int = 2
    identifying_tie: float = 3.0
    """The classes of matches share a comparison's m by this multiple of its identifying share."""
    prior_pairs: float = 10.0
    """The weight, in pairs, of the prior on each row of probabilities."""
    prior_share: float = 0.03
    """The prior on m also weighs as this share of the matches, so that m cannot shrink to a few
    patterns, however many matches there are."""
    borrowed_matches: float = 30.0
    """Among many sources, the common m weighs as so many matches in that of each two."""
    least_shared: float = 0.5
    """So many matches are added to those of each two sources, so that their prior is never 0."""
    pooled_share: float = 0.05
    """Each class of non-matches is this much like all of them. A sample cannot show that a class
    never takes a level."""
    gross_error: float = 0.02
    """The share of matches that are expected to differ wholly on a name or a birth date."""
    gross_error_weight: float = 0.1
    """That expectation weighs as this share of the matches."""
    thinning: float = 0.15
    """Where only a name can tell, non-matches fall by this factor from each level to the next."""
    giving_way: float = 3.0
    """That bound rises by this many nats for each nat of evidence in the other comparisons."""
    unseen_lookalikes: float = 2.0
    """It also rises to this multiple of what the pairs whose model numbers conflict show."""
    coarse_context: float = 2.0
    """Beside a title, context counts for that only as far as its agreement is rarer than this."""
    twins: float = 0.05
    """At most this share of the non-matches that share a home differ in nothing but a name."""
    telling_share: float = 0.15
    """A comparison needs this identifying share to be all that tells two look-alikes apart."""
    most_twins: float = 0.015
    """Pairs that could be twins are taken for errors if they exceed this share of the matches."""
    twin_doubt: float = 0.85
    """The highest probability of a pair that could be twins, so that a clerk sees it."""
    plainly_alike: float = 0.85
    plainly_unlike: float = 0.2
    plain_lead: float = 0.25
    """Three resemblances of whole records, at which the second opinion is sure."""
    deviation: float = 1.5
    """The standard deviation of a pair's log-odds before any verdict."""
    correction_sizes: tuple[float, ...] = (0.3, 0.75, 1.5, 3.0, 6.0)
    """The prior standard deviations of the correction, among which the verdicts choose."""
    usual_correction: float = 0.5
    surest_log_odds: float = 10.0
    """Against the verdicts, the model counts as no surer than this."""
    anchors: int = 12
    anchor_votes: float = 0.4
    """So many sure links, and as many sure non-links, each count as this part of a verdict."""
    first_iterations: int = 12
    """With one class of matches. A second class that came sooner could take relatives."""
    iterations: int = 100
    refit_iterations: int = 3
    tolerance: float = 3e-4
    """EM has converged when the match probabilities move by less than this share of their sum."""
