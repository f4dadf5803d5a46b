"""What is stored comes back as it was, and what was changed since is refused."""

import io
from dataclasses import replace

import numpy as np
import pytest

from linkage_core import InputError, ReviewRules, Spec, link, synthetic
from linkage_core.linkage import storage
from linkage_core.linkage.pipeline import plan_linkage
from linkage_core.models.protocol import Fitted
from tests.support.scoring import answered
from tests.support.storing import load_current, not_needed


@pytest.fixture(scope="module")
def files():
    return synthetic.two_files(120)


@pytest.fixture(scope="module")
def run(files):
    first = link(files.a, files.b, spec=Spec(review=ReviewRules(min_verdicts=20)))
    return first.refit(answered(first.review_batch(20), files.truth))


@pytest.fixture(scope="module")
def plan(files):
    return plan_linkage(files.a, files.b, spec=Spec())


def saved(save, what):
    save(what, file := io.BytesIO())
    return io.BytesIO(file.getvalue())


def changed(array, at, value):
    array = array.copy()
    array[at] = value
    return array


def refit_of(first, run):
    files = saved(storage.save_model, run.model), saved(storage.save_tally, run)
    return storage.load_refit(first, *files, run.spec.review, not_needed)


def test_a_stored_first_fit_gives_a_refit_back_or_makes_it_again(run, files):
    first = load_current(saved(storage.save_first_fit, run))
    assert refit_of(first, run).links().equals(run.links())
    verdicts = answered(first.review_batch(20), files.truth)
    assert first.refit(verdicts).links().equals(run.links())
    assert not first.links().equals(run.links())


@pytest.mark.parametrize(
    ("name", "damage", "fault"),
    [
        ("keys", lambda keys: changed(keys, 0, -1), "pairs"),
        ("keys", lambda keys: changed(keys, -1, keys[-1] + 1_000), "pairs"),
        ("keys", lambda keys: changed(keys, 0, 1), "pairs"),
        ("keys", lambda keys: keys[::-1], "pairs"),
        ("keys", lambda keys: keys.astype(float), "pairs"),
        ("found_by", lambda found_by: found_by[1:], "pairs"),
        ("pattern_of", lambda rows: changed(rows, 5, 10**8), "patterns"),
        ("patterns", lambda patterns: changed(patterns, (3, 0), 200), "levels"),
        ("codes", lambda codes: {name: each[1:] for name, each in codes.items()}, "values"),
        ("sources", lambda sources: sources.with_batch(1, 1), "ids"),
        (
            "comparisons",
            lambda comparisons: (replace(comparisons[0], given=(99,)), *comparisons[1:]),
            "comparisons",
        ),
    ],
)
def test_evidence_that_points_beyond_its_arrays_is_refused(run, name, damage, fault):
    evidence = replace(run.evidence, **{name: damage(getattr(run.evidence, name))})
    with pytest.raises(InputError, match=f"damaged: its {fault} do not fit"):
        load_current(saved(storage.save_first_fit, replace(run, first=Fitted(evidence, run.model))))


def test_a_model_of_other_comparisons_is_refused(run, files):
    other = link(files.a.drop(columns="surname"), files.b.drop(columns="surname"))
    with pytest.raises(InputError, match="damaged"):
        refit_of(run, replace(run, fitted=other.fitted))
    with pytest.raises(InputError, match="damaged"):
        load_current(
            saved(storage.save_first_fit, replace(run, first=Fitted(run.evidence, other.model)))
        )


def test_a_verdict_on_a_record_that_is_not_there_is_refused(run):
    tally = replace(run.tally, keys=run.tally.keys + 1_000)
    with pytest.raises(InputError, match="its pairs do not fit"):
        refit_of(run, replace(run, tally=tally))


def test_a_plan_must_fit_itself_and_its_run(run, plan, files):
    assert storage.load_plan(saved(storage.save_plan, plan), run).sources == plan.sources
    surname = plan.fields["surname"]
    fewer = {"surname": replace(surname, values=surname.values[:5])}
    blocks = replace(plan.passes[0], counts=plan.passes[0].counts + 10**6)
    for damaged, fault in [
        (replace(plan, fields=plan.fields | fewer), "values"),
        (replace(plan, passes=(blocks,)), "blocks"),
        (plan_linkage(files.a, files.b[1:], spec=Spec()), "records"),
    ]:
        with pytest.raises(InputError, match=f"its {fault} do not fit"):
            storage.load_plan(saved(storage.save_plan, damaged), run)


def test_a_file_that_lacks_a_part_or_has_texts_out_of_order_is_refused(run):
    whole = saved(storage.save_first_fit, run)
    arrays = dict(np.load(whole))
    assert arrays["array2"][-1] == len(arrays["array1"])  # Where each id starts, and the ids.
    overrun = arrays | {"array2": changed(arrays["array2"], 3, 10**9)}
    lacking = {name: array for name, array in arrays.items() if name != "array5"}
    cut_short = io.BytesIO(whole.getvalue()[:5_000])
    rewritten = [saved(lambda x, file: np.savez(file, **x), each) for each in (overrun, lacking)]
    for file in (cut_short, *rewritten):
        with pytest.raises(InputError, match="a part cannot be read"):
            load_current(file)


def test_a_sampler_that_had_no_pairs_is_not_taken_for_damaged(files):
    spec = Spec.from_dict({"pair_budget": 1, "sampler": {"draws": 10, "burn_in": 0}})
    run = link(files.a, files.b, spec=spec, method="hierarchical-bayes")
    assert not len(run.evidence.keys)
    assert load_current(saved(storage.save_first_fit, run)).links().empty
