"""Review and audit of another tool's links."""

from collections import Counter
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from linkage_core import InputError, ReviewRules, Spec, link, summarise, synthetic
from linkage_core.analysis import candidate_probabilities
from linkage_core.explaining.methods_paragraph import methods_paragraph
from linkage_core.explaining.report import build_report
from linkage_core.quality.differences import as_imported
from tests.support.importing import crude_scores
from tests.support.registers import registry_of, stored_again
from tests.support.scoring import answered, f1, pair_set, review

TWO = synthetic.two_files(600, noise=2)
ONE = synthetic.one_file(500, repeated=0.5, most_copies=4, noise=2)
THREE = synthetic.many_files([250, 250, 250], noise=2)
SHAPES = {1: ([ONE[0]], ONE[1]), 2: ([TWO.a, TWO.b], TWO.truth), 3: (THREE.files, THREE.truth)}


@cache
def imported(count, *, scored=True):
    """The run, the other tool's links, and the truth."""
    files, truth = SHAPES[count]
    scores = crude_scores(*files)
    theirs = scores[scores["probability"] > 0.5][["id_a", "id_b"]]
    return link(*files, scores=scores if scored else theirs), theirs, truth


def said(*rows):
    return pd.DataFrame(rows, columns=["id_a", "id_b", "verdict"]).assign(final=True)


def count_of(run, code):
    return sum(note.values["count"] for note in run.notes if note.code == code)


def test_links_against_the_cardinality_stay_and_go_to_review():
    run, theirs, _ = imported(2)
    partners = Counter(theirs.to_numpy().ravel())
    rivals = {pair for pair in pair_set(theirs) if max(map(partners.get, pair)) > 1}
    assert pair_set(run.links()) == pair_set(theirs)
    assert count_of(run, "imported_rivals") == len(rivals) > 10
    assert rivals <= pair_set(run.review_batch(1000))
    assert rivals <= pair_set(run.links().query("decision == 'provisional'"))

    with pytest.raises(InputError, match=f"{len(rivals)} imported links give a record more"):
        candidate_probabilities(run)

    one, other = theirs[theirs["id_a"] == max(theirs["id_a"], key=partners.get)].to_numpy()[:2]
    after = pair_set(run.refit(said((*one, "match"))).links())
    assert frozenset(one) in after
    assert frozenset(other) not in after
    assert all(pair & {*one} for pair in pair_set(theirs) - after)


def test_a_chain_is_neither_closed_nor_cut_until_a_verdict():
    d, e = sorted(min(pair_set(ONE[1]) & pair_set(imported(1)[1]), key=sorted))
    a, b, c = sorted({*ONE[0]["id"]} - {*ONE[1].to_numpy().ravel()})[:3]
    scores = pd.DataFrame({"id_a": [a, b, d], "id_b": [b, c, e], "probability": [0.99, 0.6, 0.9]})
    run = link(ONE[0], scores=scores)

    def links(*verdicts):
        return pair_set(run.refit(said(*verdicts)).links())

    def within(*clusters):
        return {frozenset(pair) for each in clusters for pair in combinations(each, 2)}

    assert links() == pair_set(scores)
    assert count_of(run, "imported_chains") == 2
    assert pair_set(scores[:2]) <= pair_set(run.review_batch(300))
    assert links((a, b, "match"), (b, c, "match")) == within([a, b, c], [d, e])
    assert links((a, c, "non_match")) == within([a, b], [d, e])
    assert links((b, c, "non_match"), (c, d, "match")) == within([a, b], [c, d, e])


@pytest.mark.parametrize("count", SHAPES)
def test_without_scores_review_still_finds_the_errors(count):
    run, theirs, truth = imported(count, scored=False)
    assert pair_set(run.links()) == pair_set(theirs)
    wrong = pair_set(theirs) ^ pair_set(truth)
    assert len(pair_set(run.review_batch(40)) & wrong) > 20
    after, verdicts = review(run, truth, batches=2, size=50)
    assert len(wrong) - len(pair_set(after.links()) ^ pair_set(truth)) > 0.9 * len(verdicts)


def test_verdicts_change_other_records_links_only_if_asked_to():
    run, theirs, truth = imported(2)
    verdicts = answered(run.review_batch(60), truth)
    judged = {*verdicts["id_a"], *verdicts["id_b"]}
    plain, recalibrated = (run.refit(verdicts, ReviewRules(recalibrate=x)) for x in (False, True))
    assert all(pair & judged for pair in pair_set(plain.links()) ^ pair_set(theirs))
    assert f1(recalibrated.links(), truth) > f1(plain.links(), truth) + 0.02
    assert pair_set(recalibrated.refit(verdicts[:0]).links()) == pair_set(theirs)


@pytest.mark.parametrize("count", SHAPES)
def test_the_audit_measures_their_errors_with_those_outside_their_pairs(count):
    run, theirs, truth = imported(count)
    made, true = pair_set(theirs), pair_set(truth)
    assert len(true - pair_set(crude_scores(*SHAPES[count][0]))) > 0.02 * len(true)
    audits = [answered(run.audit_sample(100, seed), truth) for seed in range(12)]
    found = [run.quality(audit) for audit in audits]
    rates = {"fmr": len(made - true) / len(made), "missed_match_rate": len(true - made) / len(true)}
    for name, rate in rates.items():
        own = [getattr(quality, name) for quality in found]
        assert sum(x.low <= rate <= x.high for x in own) >= 11
        assert np.mean([x.estimate for x in own]) == pytest.approx(rate, rel=0.2)

    reviewed = review(run, truth, batches=1, size=50)[0]
    audit = answered(reviewed.audit_sample(200), truth)
    reviewed = reviewed.with_audit(audit)
    before = as_imported(reviewed.side_by_side(), reviewed.quality(audit))
    assert all(
        getattr(before, x).low <= rate <= getattr(before, x).high for x, rate in rates.items()
    )


def test_the_sample_of_differences_tells_which_is_right():
    run, theirs, truth = imported(2)
    table = run.differences()
    ours = pair_set(theirs) ^ pair_set(table)
    assert len(ours ^ pair_set(link(TWO.a, TWO.b).links())) < 5
    assert pair_set(table[table["in_sample"]]) <= pair_set(run.review_batch(400))
    right = np.mean([(x in pair_set(truth)) != (x in ours) for x in pair_set(table)])

    # Verdicts that review chose for itself are no part of the sample.
    some = run.refit(answered(pd.concat([table[:30], table[31:60]]), truth)).side_by_side()
    assert (some.differences.pairs, some.differences.answered) == (len(table), 30)
    assert some.differences.share.low <= right <= some.differences.share.high
    whole = run.refit(answered(table, truth)).side_by_side().differences.share
    assert [whole.low, whole.estimate, whole.high] == pytest.approx([right] * 3)


def test_the_methods_paragraph_says_whose_links_they_are():
    run, theirs, _ = imported(2)
    run = run.refit(said((*theirs.iloc[0], "non_match")))
    text = methods_paragraph(run, build_report(run, None, ["A", "B"]), "linkclerk")
    assert "made by another tool" in text
    assert "removed 1 of these links and added 0" in text
    assert "Match probabilities were estimated" not in text
    assert summarise(run).passes[-1].pairs == len(crude_scores(TWO.a, TWO.b))


def test_records_can_leave_but_none_can_come():
    _, theirs, _ = imported(2)
    gone = theirs["id_a"].iloc[0]
    registry = stored_again(registry_of(TWO.a, TWO.b, scores=theirs).erase("a", [gone]))
    left = pair_set(theirs[theirs["id_a"] != gone])
    assert pair_set(registry.run.links()) == pair_set(registry.relink().run.links()) == left
    with pytest.raises(InputError, match="has not scored new or changed records"):
        registry.add(TWO.a[:1].assign(id="new"), "a")
    with pytest.raises(InputError, match="has not linked a further file"):
        registry.relink(TWO.a)


def test_settings_that_would_decide_otherwise_are_refused():
    run, theirs, _ = imported(2)
    rules = ReviewRules(rule="threshold", upper_weight=9)
    with pytest.raises(InputError, match='"rule" cannot decide'):
        link(TWO.a, TWO.b, scores=theirs, spec=Spec(review=rules))
    with pytest.raises(InputError, match='"rule" cannot decide'):
        run.refit(said(), rules)
    with pytest.raises(InputError, match="Give that table too"):
        link(TWO.a, TWO.b, threshold=0.9)
