"""Choosing the method and the rule, on the pages and by REST."""

import pytest

from linkage_core import ReviewRules, Spec
from linkage_core.spec import ModelSpec, WeightSpec
from linkweb.workflow.actions import create_project
from tests.support.web import answer, api, lease, person, run_jobs, start_project, upload


def page(project, rest="method/"):
    return f"/projects/{project.pk}/settings/{rest}"


def fitted_spec(project):
    return Spec.from_dict(project.rounds.last().fit.spec)


def level(project, comparison, name):
    levels = project.rounds.last().summary["levels"]
    return next(x for x in levels if (x["comparison"], x["level"]) == (comparison, name))


def test_the_page_reruns_with_another_method_and_keeps_the_verdicts(project, lead, clerk):
    answer(clerk, lease(clerk, project), "match")
    given = {"method": "em", "competition": "on", "weights": "surname, different, 0.05, 0.9"}
    for wrong, complaint in [
        ({"weights": "surname, exact, 7"}, "Line 1 should be"),
        ({"weights": "nose, exact, 0.5"}, "The comparisons are"),
        ({"method": "log-linear", "overlap": "3"}, "Expected float"),
        ({"method": "log-linear", "match_interactions": "surname"}, "Join two or more"),
    ]:
        assert complaint in lead.post(page(project), given | wrong).text
    # A box of another method is hidden, so it must not complain.
    assert lead.post(page(project), given | {"classes": "99"}).status_code == 302
    run_jobs()
    spec = fitted_spec(project)
    weights = (WeightSpec("surname", "different", 0.05, 0.9),)
    assert (spec.method, spec.model) == ("em", ModelSpec(one_place=False, weights=weights))
    assert level(project, "surname", "different")["m"] == pytest.approx(0.05)
    assert project.rounds.last().summary["verdicts"] == 1 and lease(clerk, project)
    shown = lead.get(page(project)).text
    assert "surname,different,0.05,0.9" in shown and "No blocking" in shown
    assert "Nothing is saved" not in shown
    for name in ("", "model/", "thresholds/"):
        assert lead.get(f"/projects/{project.pk}/{name}").status_code == 200


def test_weights_are_reused_only_from_a_project_that_one_supervises(project, lead, files):
    other = person("other", project, "adjudicator")
    own = start_project(other, files.a.head(200), files.b)
    reuse = {"project": str(project.pk)}
    run_jobs()
    assert other.post(api(own, "method/reuse/"), reuse).status_code == 403
    assert other.post(page(own, "method/reuse/"), reuse).status_code == 403
    assert str(project.pk) not in other.get(page(own)).text
    assert lead.post(api(project, "method/reuse/"), {"project": str(own.pk)}).status_code == 404
    project.memberships.filter(user=other.user).update(role="supervisor")
    assert str(project.pk) in other.get(page(own)).text
    assert other.post(api(own, "method/reuse/"), reuse).json()["method"] == "em"
    run_jobs()
    theirs, ours = (level(x, "surname", "different")["weight"] for x in (project, own))
    assert ours == pytest.approx(theirs, abs=1e-4)


def test_rest_sets_the_method_and_the_rule(project, lead):
    def patch(rest, **body):
        return lead.patch(api(project, rest), body, format="json")

    assert lead.get(api(project, "method/")).json()["method"] == "larsen-rubin"
    assert "Choose among" in patch("method/", method="guess").json()["detail"]
    assert "mu and lambda_" in patch("rules/", rule="fellegi-sunter").json()["detail"]
    assert patch("method/", method="log-linear", model={"classes": 3}).status_code == 200
    assert patch("rules/", rule="fellegi-sunter", mu=0.2, lambda_=0.2).status_code == 200
    run_jobs()
    assert (fitted_spec(project).method, fitted_spec(project).model.classes) == ("log-linear", 3)
    figures = lead.get(api(project, "method/figures/")).json()
    assert not figures["error_levels"]["is_admissible"]
    bits = {row["comparison"]: row["divergence"] for row in figures["information"]}
    assert bits["birth_date"] > bits["sex"] > 0
    assert "not admissible" in lead.get(page(project, "")).text


def test_a_project_that_waits_for_its_set_up_keeps_waiting(lead, files):
    project = create_project(
        name="Held",
        datasets=[upload(lead, files.a)],
        spec=Spec(),
        start=False,
        by=lead.user,
    )
    run_jobs()
    lead.get(api(project, "setup/"))
    assert "cannot deduplicate" in lead.post(page(project), {"method": "bayes"}).text
    lead.post(page(project), {"method": "moments"})
    shown = lead.get(page(project, "")).context["form"]
    rules = {box.name: box.value() for box in shown if box.value() not in (None, False)}
    rules |= {"rule": "threshold", "assignment": "jaro"}
    assert "This rule needs it" in lead.post(page(project, ""), rules).text
    lead.post(page(project, ""), rules | {"upper_weight": 12})
    assert lead.get(api(project)).json()["status"] == "setup"
    draft = lead.get(api(project, "setup/")).json()["draft"]
    project.refresh_from_db()
    assert draft["method"] == project.spec["method"] == "moments"
    wanted = {"rule": "threshold", "upper_weight": 12, "assignment": "jaro"}
    assert project.rules == ReviewRules(**wanted)
