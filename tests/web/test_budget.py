"""One budget for review and audit."""

import pytest

from linkweb.verdicts.models import Verdict
from tests.support.scoring import pair_set
from tests.support.team import set_desk, work
from tests.support.web import answer, api, lease, person, run_jobs, start_project


def budgeted(lead, files, **rules):
    project = start_project(lead, files.a, files.b, audited=True, batch_size=10, **rules)
    run_jobs()
    return project


def budget_of(lead, project):
    return lead.get(api(project, "overview/")).json()["budget"]


def test_clerks_get_the_total_and_no_more_and_raising_it_lets_them_go_on(lead, files):
    project, truth = budgeted(lead, files, total_tasks=50, min_verdicts=1000), pair_set(files.truth)
    set_desk(lead, project, double_share=0.3)
    clerks, done = [person(name, project) for name in ("one", "other")], 0
    assert "kept for the audit" in lead.get(f"/projects/{project.pk}/").text
    while more := sum(len(work(clerk, project, truth, 4)) for clerk in clerks):
        done += more
    budget = budget_of(lead, project)
    assert done == 50 == budget["review_spent"] + budget["audit_spent"]
    assert min(budget["review_spent"], budget["audit_spent"]) >= 10
    assert project.verdicts.filter(source="double").exists()
    assert lead.get(api(project)).json()["ending"] == "budget_spent"
    assert lead.get(api(project, "audit/")).json()["waiting"] == 0
    assert project.rounds.last().last_verdict == project.verdicts.last().pk
    idle = clerks[0].get(api(project, "desk/state/"), {"idle": True}).json()["why_idle"]
    assert "budget of tasks is spent" in idle
    assert "Raise it" in lead.post(api(project, "resume/")).text
    assert "room for 0 more" in lead.post(api(project, "audit/"), {"size": 5}).text

    lead.patch(api(project, "rules/"), {"total_tasks": 60}, format="json")
    assert len(work(clerks[0], project, truth)) == 10


def test_tasks_in_hand_count_against_the_total(lead, files):
    project = budgeted(lead, files, total_tasks=2)
    clerks = [person(f"clerk{n}", project) for n in range(3)]
    first, second, third = (lease(clerk, project) for clerk in clerks)
    assert first and second and not third
    answer(clerks[0], first, "non_match")
    assert lease(clerks[0], project) is None


@pytest.mark.parametrize("ending", ["budget", "stop"])
def test_what_review_leaves_goes_to_the_audit(lead, files, ending):
    project = budgeted(lead, files, total_tasks=70, budget=5 if ending == "budget" else None)
    if ending == "stop":
        lead.post(api(project, "stop/"))
    assert len(work(person("clerk", project), project, pair_set(files.truth))) == 70
    assert budget_of(lead, project)["audit_spent"] >= (62 if ending == "budget" else 70)


def test_review_gets_it_all_once_the_audit_is_stopped(lead, files):
    project = start_project(lead, files.a, files.b, total_tasks=12, min_verdicts=1000)
    assert len(work(person("clerk", project), project, pair_set(files.truth))) == 12
    assert budget_of(lead, project)["audit_spent"] == 0


def test_hours_become_tasks_by_a_guess_and_then_by_the_measured_pace(lead, files):
    project = budgeted(lead, files, total_hours=1.0, total_tasks=400)
    assert budget_of(lead, project)["total"] == 120
    assert "a guess of 30 seconds" in lead.get(f"/projects/{project.pk}/").text
    work(person("clerk", project), project, pair_set(files.truth), 20)
    for seconds, total in ((60, 60), (5, 400)):
        Verdict.objects.exclude(seconds=None).update(seconds=seconds)
        assert budget_of(lead, project)["total"] == total
    assert lead.patch(api(project, "rules/"), {"total_hours": -1}, format="json").status_code == 400
