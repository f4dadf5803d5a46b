import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from linkage_core import InputError, Spec, link, synthetic
from linkage_core.quality.budget import audit_reserve
from linkage_core.quality.margins import plan_audit
from linkage_core.quality.rates import Errors, rates_from
from linkage_core.quality.sampling import draw_audit
from linkage_core.quality.strata import never_captured
from linkage_core.quality.subgroups import by_subgroup, group_values
from linkage_core.quality.totals import Total
from linkage_core.quality.weighting import weighted_audit
from linkage_core.spec import PassSpec
from tests.core.quality.linkages import KINDS, files, holds, linkage, true_rates
from tests.support.by_hand import intervals_by_hand
from tests.support.scoring import answered, review


def test_table_8_2_of_scanu():
    rates = rates_from(Errors(Total(known=36), Total(known=38), Total()), 417 + 36, 38 + 20_809)
    assert round(100 * rates.fmr.estimate, 1) == 7.9
    assert round(100 * rates.fnr.estimate, 2) == 0.18
    assert rates.missed_match_rate.estimate == pytest.approx(38 / 455)
    assert rates.fmr.low == rates.fmr.high


def test_with_equal_weights_the_interval_is_the_exact_one_for_a_poisson_count():
    total = Total(0, 10 * 1e6, 10 * 1e12, 1e6)
    assert total.figures / 1e6 == pytest.approx([10, 4.795, 18.39], rel=1e-3)
    assert np.quantile(total.draws(4000, 0), [0.025, 0.975]) == pytest.approx(
        total.figures[1:], rel=0.01
    )
    assert Total(next_weight=1e6).figures / 1e6 == pytest.approx(
        [0, 0, stats.expon.ppf(0.975)], rel=1e-3
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("drawn", ["before review", "after review", "in two parts"])
def test_the_estimates_are_unbiased_and_the_intervals_hold_the_truth(kind, drawn):
    first, truth = linkage(kind)
    last, _ = review(first, truth, batches=2)

    def sample(seed):
        if drawn != "in two parts":
            return (first if drawn == "before review" else last).audit_sample(240, seed)
        early = first.audit_sample(80, seed)
        return pd.concat([early, draw_audit(last.audit_basis, 160, seed, early)])

    reports = [last.quality(answered(sample(seed), truth)) for seed in range(20)]
    for name, true in true_rates(last, truth).items():
        rates = [getattr(report, name) for report in reports]
        assert sum(holds(rate, true) for rate in rates) >= 18
        assert np.mean([rate.estimate for rate in rates]) == pytest.approx(true, rel=0.2, abs=0.005)
        assert np.median([rate.high - rate.low for rate in rates]) < 0.06 + true


@pytest.mark.parametrize("kind", KINDS)
def test_the_intervals_can_be_worked_out_from_the_sample_alone(kind):
    run, truth = linkage(kind)
    early = run.audit_sample(60)
    audit = answered(pd.concat([early, draw_audit(run.audit_basis, 120, 0, early)]), truth)
    audit["verdict"] = audit["verdict"].where(audit["task"] <= 150, "")
    run = run.with_audit(audit[audit["task"] % 2 == 0])
    text, quality = weighted_audit(run, audit).to_csv(index=False), run.quality(audit)
    for name, figures in intervals_by_hand(pd.read_csv(io.StringIO(text))).items():
        rate = getattr(quality, name)
        assert figures == pytest.approx([rate.estimate, rate.low, rate.high], rel=1e-6)
        assert rate.low < rate.estimate < rate.high
    again = run.quality(pd.read_csv(io.StringIO(text), dtype=str))
    assert again.missed_match_rate.high == pytest.approx(quality.missed_match_rate.high)


def test_an_audit_of_everything_leaves_no_doubt():
    small = synthetic.two_files(60, noise=3)
    run = link(small.a, small.b)
    audit = run.audit_sample(25)
    for seed in range(3):
        audit = pd.concat([audit, draw_audit(run.audit_basis, 1000, seed, audit)])
    fmr = run.quality(answered(audit, run.links()[3:])).fmr
    assert [fmr.low, fmr.high] == pytest.approx([3 / len(run.links())] * 2)


def test_an_audit_that_contradicts_the_model_wins_and_says_so():
    run, truth = linkage("two files")
    audit = answered(run.audit_sample(300), truth)
    audit.loc[np.random.default_rng(0).random(len(audit)) < 0.5, "verdict"] = "non_match"
    quality = run.quality(audit)
    assert holds(quality.fmr, 0.5 + 0.5 * true_rates(run, truth)["fmr"])
    assert quality.model.fmr < quality.fmr.low
    assert "too sure of itself" in quality.warnings[0]
    assert quality.precision.high == 1 - quality.fmr.low
    assert any(each.high < each.predicted for each in quality.calibration)


def test_a_flawless_audit_is_never_a_bare_zero():
    run, _ = linkage("two files")
    quality = run.quality(answered(run.audit_sample(100), run.links()))
    for rate in (quality.fmr, quality.fnr, quality.missed_match_rate, quality.lost_in_blocking):
        assert rate.low == rate.estimate == 0 < rate.high
    assert quality.missed_match_rate.sample_size > quality.fnr.sample_size > 0


def test_any_first_part_of_an_audit_is_a_sample_too():
    run, truth = linkage("two files")
    whole = answered(run.audit_sample(600), truth)
    blanked = whole.assign(verdict=whole["verdict"].where(whole["task"] <= 150))
    part, full = run.quality(blanked), run.quality(whole)
    assert (part.tasks, full.tasks) == (150, 600)
    assert part == run.quality(whole[whole["task"] <= 150])
    assert part.fnr.low < full.fnr.low < full.fnr.high < part.fnr.high


def test_matches_lost_by_a_narrow_blocking_pass_are_counted():
    truth = linkage("two files")[1]
    run = link(files().a, files().b, spec=Spec(passes=(PassSpec(("surname",)),)))
    lost = 1 - np.isin(run.roster.keys_of(truth), run.evidence.keys).mean()
    quality = run.quality(answered(run.audit_sample(300), truth))
    assert lost > 0.2
    assert holds(quality.lost_in_blocking, lost)
    assert quality.lost_in_blocking.low > lost / 2


def test_a_model_that_links_nothing_is_found_out():
    clean = synthetic.two_files(500, noise=0.5)
    spec = Spec.from_dict({"review": {"rule": "threshold", "upper_weight": 200}})
    run = link(clean.a, clean.b, spec=spec)
    quality = run.quality(answered(run.audit_sample(100), clean.truth))
    assert run.links().empty and quality.missed_match_rate.low == 1
    assert quality.fnr.count == pytest.approx(len(clean.truth), rel=0.15)


def test_capture_recapture_is_right_for_independent_passes():
    caught = np.random.default_rng(0).random((50_000, 3)) < [0.8, 0.5, 0.3]
    found_by = caught @ [1, 2, 4]
    assert never_captured(found_by[found_by > 0]) == pytest.approx((found_by == 0).sum(), rel=0.06)


def test_unsure_verdicts_widen_the_interval_until_adjudication_identifies_the_tilt():
    run, _ = linkage("two files")
    audit = answered(run.audit_sample(600), run.links())
    doubted = audit.index[audit["verdict"] == "match"][:60]
    audit.loc[doubted, "verdict"] = "unsure"
    unknown = run.quality(audit)
    assert (unknown.unsure.pairs, unknown.unsure.tilt) == (60, None)
    assert unknown.fmr.low <= unknown.unsure.best.fmr.estimate < 0.02
    assert 0.08 < unknown.unsure.worst.fmr.estimate <= unknown.fmr.high

    # Adjudication shows that three in four of such links are false.
    settled = audit.loc[doubted[:24]].assign(verdict=["match", *["non_match"] * 3] * 6, final=True)
    known = run.quality(pd.concat([audit.assign(final=False), settled]))
    assert known.unsure.settled == 24
    assert known.unsure.tilt.high < 0
    assert 0.5 < known.fmr.estimate / unknown.unsure.worst.fmr.estimate < 0.9


def test_the_planned_sample_gives_the_margin_asked_for():
    run, truth = linkage("two files")
    first = run.audit_sample(100)
    strata = run.quality(answered(first, truth)).strata
    plan = plan_audit(strata, "fmr", 0.012)
    assert plan.is_reached
    assert 0 == plan_audit(strata, "fmr", 0.3).verdicts < plan.verdicts
    more = draw_audit(run.audit_basis, plan.verdicts, 0, first)
    fmr = run.quality(answered(pd.concat([first, more]), truth)).fmr
    assert (fmr.high - fmr.low) / 2 < 0.02
    assert plan_audit(strata, "fmr", 1e-6).verdicts >= len(run.links())


def test_a_budget_goes_to_the_audit_while_that_narrows_the_rates_most():
    run, truth = linkage("two files")
    strata = run.quality().strata
    reserves = [audit_reserve(run, strata, total) for total in (0, 40, 200, 5000)]
    assert reserves[:2] == [0, 20] and 50 < reserves[2] <= 200 - min(run.work_left, 100)
    assert reserves[2] < reserves[3] <= 2500
    audited = run.quality(answered(run.audit_sample(800), truth)).strata
    assert audit_reserve(run, audited, 20) == 0


def test_subgroups_show_where_the_errors_are():
    run, _ = linkage("two files")
    region = pd.Series(np.where(np.arange(len(files().a)) % 3 == 0, "north", "south"))
    links = run.links(rows=True)
    truth = links[(links["row_a"] % 6 != 0)]
    north, south = by_subgroup(run, answered(run.audit_sample(400), truth), region)
    assert (north.name, north.records) == ("north", (region == "north").sum())
    assert north.fmr.denominator == (links["row_a"] % 3 == 0).sum()
    assert north.linked_share == north.fmr.denominator / north.records
    assert holds(north.fmr, (links["row_a"] % 6 == 0).sum() / north.fmr.denominator)
    assert south.fmr.high < 0.08


def test_many_values_are_grouped():
    dates = [f"{year}-01-02" for year in range(1900, 2000)]
    assert list(group_values(pd.Series([*dates, "", "soon"])).categories[[0, -2, -1]]) == [
        "1900 to 1919",
        "(all others)",
        "(missing)",
    ]
    names = group_values(pd.Series(["common"] * 5 + [f"name {n}" for n in range(30)]))
    assert len(names.categories) == 13
    assert "common" in names.categories


def test_an_audit_without_its_design_is_refused():
    run, truth = linkage("two files")
    audit = answered(run.audit_sample(20), truth)
    with pytest.raises(InputError, match="Keep every column"):
        run.quality(audit[["id_a", "id_b", "verdict"]])
    with pytest.raises(InputError, match="above 0"):
        run.quality(audit.assign(inclusion_probability=0))
    with pytest.raises(InputError, match="drawn apart"):
        run.quality(pd.concat([audit, answered(run.audit_sample(20, seed=1), truth)]))
    with pytest.raises(InputError, match="Draw a new one"):
        run.quality(audit.drop(columns="task").assign(stratum_sample=3))
    assert run.quality(audit.astype(str)) == run.quality(audit)


def test_files_with_nothing_in_common_have_rates_too():
    a, b = pd.DataFrame({"name": ["Ada Byron", "Bo Li"]}), pd.DataFrame({"name": ["Quux", "Zed"]})
    run = link(a, b)
    quality = run.quality(run.audit_sample(50).assign(verdict="non_match"))
    assert 0 <= quality.fnr.low <= quality.fnr.estimate <= quality.fnr.high <= 1
