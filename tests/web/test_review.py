from django.utils import timezone

from linkweb.jobs import runner
from linkweb.jobs.models import Job
from linkweb.workflow import work
from tests.support.web import answer, api, ids, lease, person, run_jobs, start_project


def work_through(client, project, count, verdict="non_match"):
    for _ in range(count):
        assert answer(client, lease(client, project), verdict).status_code == 200
        run_jobs()


def run_job_during(step):
    """The step comes after the queued job's slow part, and before its result is published."""
    job = Job.objects.get(state="queued")

    def slow_work(subject, progress):
        publish = getattr(work, job.kind)(subject, progress)
        step()
        return publish

    runner.run(job.pk, job.attempt, slow_work)


def test_two_clerks_hold_different_pairs_and_a_reload_keeps_yours(project, clerk, lead):
    mine = lease(clerk, project)
    assert ids(lease(lead, project)) != ids(mine)
    assert lease(clerk, project)["id"] == mine["id"]


def test_an_abandoned_task_comes_back_and_its_late_verdict_still_counts(project, clerk, lead):
    abandoned = lease(clerk, project)
    project.tasks.update(expires_at=timezone.now())
    assert ids(lease(lead, project)) == ids(abandoned)
    assert answer(clerk, abandoned, "match").status_code == 200
    assert project.verdicts.count() == 1


def test_a_verdict_sent_twice_is_stored_once_and_cannot_be_overwritten(project, clerk):
    task = lease(clerk, project)
    codes = [answer(clerk, task, v).status_code for v in ("maybe", "match", "match", "non_match")]
    assert codes == [400, 200, 200, 409]
    assert [verdict.answer for verdict in project.verdicts.all()] == ["match"]


def test_each_batch_adds_a_round_with_a_model_of_its_own(project, clerk, lead):
    work_through(clerk, project, 11)
    assert [r["verdicts"] for r in lead.get(api(project, "rounds/")).json()] == [0, 5, 10]
    assert len({round_.model_file for round_ in project.rounds.all()}) == 3


def test_a_pair_answered_during_a_refit_is_not_asked_again(project, clerk):
    asked = []

    def answer_five():
        for _ in range(5):
            task = lease(clerk, project)
            asked.append(ids(task))
            answer(clerk, task, "unsure")

    answer_five()
    run_job_during(answer_five)
    answer_five()
    assert project.rounds.count() == 2
    assert len(set(asked)) == 15


def test_review_ends_when_the_budget_is_spent_and_can_go_on(project, clerk, lead):
    lead.patch(api(project, "rules/"), {"budget": 3}, format="json")
    work_through(clerk, project, 3)
    assert lease(clerk, project) is None
    assert lead.get(api(project)).json()["ending"] == "budget_spent"
    assert "budget of verdicts is spent" in lead.get(f"/projects/{project.pk}/").text

    lead.post(api(project, "resume/"), {"verdicts": 2})
    run_jobs()
    work_through(clerk, project, 2)
    assert lead.get(api(project)).json()["status"] == "finished"


def test_clerks_together_cannot_overspend_the_budget(project, clerk, lead):
    lead.patch(api(project, "rules/"), {"budget": 1}, format="json")
    assert lease(clerk, project)
    assert lease(person("second", project), project) is None


def test_stopping_early_still_takes_the_task_in_hand_into_a_last_refit(project, clerk, lead):
    task = lease(clerk, project)
    assert lead.post(api(project, "stop/")).json()["ending"] == "stopped"
    assert answer(clerk, task, "match").status_code == 200
    run_jobs()
    assert lease(clerk, project) is None
    assert (
        f"{','.join(ids(task))},1,clerk" in lead.get(api(project, "links.csv")).getvalue().decode()
    )


def test_looser_targets_leave_less_work(project, lead):
    loose = {"target_fmr": 0.5, "target_missed_match_rate": 0.5}
    assert lead.patch(api(project, "rules/"), loose, format="json").status_code == 200
    run_jobs()
    before, after = lead.get(api(project, "rounds/")).json()
    assert after["work_left"] < before["work_left"]
    assert lead.patch(api(project, "rules/"), {"target_fmr": 2}, format="json").status_code == 400


def test_verdicts_withdrawn_during_a_refit_do_not_end_review(project, clerk, lead):
    lead.patch(api(project, "rules/"), {"budget": 1}, format="json")
    answer(clerk, lease(clerk, project), "match")
    run_job_during(lambda: lead.post(api(project, "clerks/clerk/withdrawal/"), {"comment": "No"}))
    run_jobs()
    assert lead.get(api(project)).json()["status"] == "reviewing"
    assert lease(lead, project)


def test_an_audit_stopped_while_it_is_being_drawn_stays_stopped(lead, files):
    project = start_project(lead, files.a, files.b, audited=True)
    run_jobs("read")
    run_job_during(lambda: lead.post(api(project, "audit/stop/")))
    assert project.rounds.exists()
    assert lead.get(api(project, "audit/")).json()["waiting"] == 0


def test_later_refits_do_not_hide_a_failed_rerun(project, clerk, lead):
    lead.put(api(project, "spec/"), {"spec": 'cardinality = "many-to-many"'})
    Job.objects.filter(state="queued").update(state="failed", error="Out of memory")
    work_through(clerk, project, 5)
    assert project.rounds.count() == 2
    assert lead.get(api(project)).json()["job"]["error"] == "Out of memory"
    lead.post(api(project, "retry/"))
    run_jobs()
    assert project.rounds.last().fit.spec["cardinality"] == "many-to-many"
    assert lead.get(api(project)).json()["job"]["error"] == ""
