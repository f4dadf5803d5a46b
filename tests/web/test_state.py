"""Every screen tells the same state and the same counts, and does what it promises."""

import re

import pytest
from django.utils.html import strip_tags

from linkage_core import synthetic
from linkweb.verdicts.queries import agreement
from tests.support.scoring import pair_set
from tests.support.team import ask_about, call, links, override, send_pairs, set_desk
from tests.support.web import answer, api, ids, lease, person, run_jobs, start_project

WIDE = {"low": 1e-7, "high": 1 - 1e-7}


@pytest.fixture(scope="module")
def files():
    return synthetic.two_files(200, noise=3.5)


def page(client, project, rest=""):
    return client.get(f"/projects/{project.pk}/{rest}").text


def why_idle(client, project, mode="review", **headers):
    address = api(project, f"desk/state/?idle=true&mode={mode}")
    return client.get(address, headers=headers).json()["why_idle"]


@pytest.mark.parametrize("ending", ["stopped", "budget_spent", "rate_fell_off"])
def test_thresholds_reopen_an_ended_review_and_can_be_taken_back(project, lead, ending):
    rules = {"budget_spent": {"budget": 1}, "rate_fell_off": {"stop_window": 1, "stop_rate": 1}}
    changes = {"band_low": 0.001, "band_high": 0.9999, **rules.get(ending, {})}
    before = lead.patch(api(project, "rules/"), changes, format="json").json()
    run_jobs()
    answer(lead, lease(lead, project), "unsure")
    if ending == "stopped":
        lead.post(api(project, "stop/"))
    links(lead, project)
    assert lead.get(api(project)).json()["ending"] == ending
    assert "reopens it" in page(lead, project, "thresholds/?low=1e-7&high=0.9999999")
    promised = lead.get(api(project, "thresholds/"), WIDE).json()["proposed"]["tasks"]

    for _twice in range(2):
        lead.post(f"/projects/{project.pk}/thresholds/apply/", WIDE)
        run_jobs()
    left = lead.get(api(project, "overview/")).json()["review_left"]
    assert left == pytest.approx(promised, rel=0.1) and left > 0
    assert project.queue.filter(stage="open").exists() and lease(lead, project)

    assert "Go back to the earlier thresholds" in page(lead, project, "thresholds/")
    lead.post(api(project, "thresholds/revert/"))
    run_jobs()
    assert lead.get(api(project, "rules/")).json() == before
    assert lead.get(api(project)).json()["ending"] == ending
    assert "Go back" not in page(lead, project, "thresholds/")


def test_levels_that_no_thresholds_reach_are_flagged(project, lead):
    def flagged(**levels):
        return lead.get(api(project, "thresholds/"), levels).json()["out_of_reach"]

    assert flagged(mu=0.5, lambda_=0.9) == []
    assert flagged(mu=0.5, lambda_=0) == ["lambda_"]
    assert "No thresholds reach that λ" in page(lead, project, "thresholds/?lambda_=0")


def test_review_has_ended_only_when_nothing_can_follow(lead, files):
    project = start_project(lead, files.a, files.b, audited=True)
    assert "still being fitted" in why_idle(lead, project)
    run_jobs()
    other, truth = person("other", project), pair_set(files.truth)
    set_desk(lead, project, double_share=0)
    lead.post(api(project, "stop/"))
    answered = 0
    assert "The audit is complete" not in page(lead, project)
    while "Review has ended" not in why_idle(other, project):
        if task := lease(lead, project):
            answer(lead, task, "match" if frozenset(ids(task)) in truth else "non_match")
            answered += 1
        else:
            run_jobs()
    run_jobs()
    assert answered and lease(other, project) is None
    assert "A supervisor stopped the review" in why_idle(other, project)
    assert "supervisore" in why_idle(other, project, accept_language="it")
    assert "The audit is complete" in page(lead, project)


def test_the_overview_and_the_report_give_the_same_counts_and_method(project, clerk, lead, files):
    for pair in files.truth.head(2).itertuples(index=False):
        answer(clerk, ask_about(clerk, project, *pair), "match")
    override(lead, project, tuple(files.truth.iloc[5]), "match")
    report = lead.get(api(project, "report.html")).getvalue().decode()
    method = lead.get(api(project, "method/")).json()["method"]
    for text in (report, page(lead, project)):
        assert re.findall(r"(\d+) review verdicts,", text) == ["2"]
        assert "add 1 more verdict." in text and method in text


@pytest.mark.parametrize(
    ("until_the_end", "rules", "expected", "limit"),
    [
        (300, {}, 300, 9000),
        (300, {"min_verdicts": 501}, 500, 9000),
        (300, {"budget": 201}, 200, 200),
        (None, {}, 9000, 9000),
    ],
)
def test_verdicts_left_go_by_the_stop_rule_with_the_band_as_their_limit(
    project, clerk, lead, until_the_end, rules, expected, limit
):
    lead.patch(api(project, "rules/"), rules, format="json")
    answer(clerk, lease(clerk, project), "match")
    project.verdicts.update(seconds=36)
    latest = project.rounds.last()
    latest.summary["work_left"] = 9000
    latest.summary["outlook"] |= {"verdicts": 100, "pairs_mended": 318.7}
    latest.summary["outlook"]["until_the_end"] = until_the_end
    latest.save()
    figures = lead.get(api(project, "overview/")).json()
    assert (figures["verdicts_expected"], figures["verdicts_left"]) == (expected, limit)
    assert (figures["hours_expected"], figures["hours_left"]) == (expected / 100, limit / 100)
    text = " ".join(strip_tags(page(lead, project)).split())
    assert f"{expected:,} about {expected / 100:.1f} h" in text
    assert f"at most {limit:,}" in text.lower()
    assert "100 more verdicts should correct about 319 wrong decisions" in text


def test_test_pairs_do_not_count_towards_agreement(project, clerk, lead, files, monkeypatch):
    known = files.truth.head(1).assign(verdict="match")
    send_pairs(lead, project, "known-pairs/", known, purpose="test")
    set_desk(lead, project, double_share=1)
    monkeypatch.setattr("random.random", lambda: 0)
    for each in (clerk, lead):
        answer(each, ask_about(each, project, *files.truth.iloc[1]), "match")
    assert set(project.verdicts.values_list("purpose", "source")) == {("test", "task")}
    # As release 0.1.0 stored it.
    project.verdicts.filter(by=lead.user).update(source="double")
    assert agreement(project).pairs == 0


def test_a_skipped_practice_pair_comes_back_after_the_others(project, clerk, lead, files):
    send_pairs(
        lead,
        project,
        "known-pairs/",
        files.truth.head(2).assign(verdict="match"),
        purpose="practice",
    )
    given = []
    while (reply := clerk.post(api(project, "next/"), {"mode": "practice"})).status_code == 200:
        given.append(ids(reply.json()))
        call(clerk, reply.json(), "verdict" if given[1:] else "skip", verdict="match")
    assert len(given) == 3 and given[0] == given[2] != given[1]


def test_a_desk_learns_that_a_column_was_hidden(project, clerk, lead, files):
    task = ask_about(clerk, project, *files.truth.iloc[0])
    assert clerk.get(api(project, "desk/state/")).json()["view"] == task["view"]
    set_desk(lead, project, hidden_columns=["town"])
    view = clerk.get(api(project, "desk/state/")).json()["view"]
    assert task["view"] != view == clerk.get(f"/api/v1/tasks/{task['id']}/").json()["view"]


def test_a_notice_waits_for_a_page_that_somebody_reads(project, lead):
    lead.post(f"/projects/{project.pk}/resume/", {"verdicts": 0})
    fetched = lead.get(f"/projects/{project.pk}/", headers={"X-Background": "yes"}).text
    assert "further verdicts" not in fetched
    assert "Give the number of further verdicts" in page(lead, project)


def test_files_go_by_their_labels(project, clerk, lead):
    project.datasets[1].name = "a.csv"
    project.datasets[1].save()
    assert clerk.get(api(project)).json()["labels"] == ["a.csv (A)", "a.csv (B)"]
    labels = {"form": "labels", "label_a": "Census <21>", "label_b": "Register"}
    lead.post(f"/projects/{project.pk}/setup/", labels)
    for rest in (
        "",
        "review/",
        "subgroups/",
        "explain/",
        "verdicts/",
        "batches/",
        "setup/",
        "analyses/?kind=regression",
        "verdicts/pair/?row_a=0&row_b=0",
    ):
        assert "Census &lt;21&gt;" in page(lead, project, rest), rest
    relabelled = lead.patch(api(project), {"labels": ["", "Births"]}, format="json")
    assert relabelled.json()["labels"] == ["a.csv", "Births"]


def test_a_cancelled_fit_is_not_called_failed(lead, files):
    project = start_project(lead, files.a, files.b)
    assert not lead.get(api(project)).json()["cancelled"]
    lead.post(api(project, "cancel/"))
    assert lead.get(api(project)).json().items() >= {"status": "failed", "cancelled": True}.items()
    home = lead.get("/").text
    assert "Cancelled" in home and "Failed" not in home
    assert "cancelled" in why_idle(lead, project)


def test_a_rerun_can_be_cancelled_and_review_goes_on(project, lead):
    lead.put(api(project, "spec/"), {"spec": 'cardinality = "many-to-many"'})
    assert f"/projects/{project.pk}/cancel/" in page(lead, project)
    lead.post(f"/projects/{project.pk}/cancel/")
    run_jobs()
    assert (project.fits.count(), project.rounds.count()) == (1, 2)
    assert "full refit was cancelled" in page(lead, project)
