"""Rules in the set-up, on the desk, in the exports, and through a batch and an archive."""

import pytest
from django.core.files.base import ContentFile

from linkage_core import Spec
from linkweb.projects.models import Project
from linkweb.quality.actions import stop_audit
from linkweb.workflow.actions import create_project
from tests.support.ruled import DIED, SAME_ID, SEX, hospital_files, spec_with
from tests.support.setting_up import preview, step
from tests.support.team import adjudicate, ask_about, exported, links, override, set_desk, waiting
from tests.support.web import answer, api, ids, lease, person, run_jobs, upload


@pytest.fixture(scope="module")
def files():
    return hospital_files(250)


def start(lead, a, b, *rules):
    project = create_project(
        name="Deaths",
        datasets=[upload(lead, a, "a.csv"), upload(lead, b, "b.csv")],
        spec=spec_with(*rules),
        by=lead.user,
    )
    stop_audit(project=project)
    run_jobs()
    set_desk(lead, project, double_share=0)
    return project


def made_by_rule(lead, project):
    return [pair for pair, decision in links(lead, project).items() if decision == "rule"]


def drafted(lead, project):
    return Spec.from_dict(lead.get(api(project, "setup/")).json()["draft"]).rules


def test_a_supervisor_adds_orders_edits_and_removes_rules(lead, files):
    project, name = start(lead, files.a, files.b, SEX), "<b>Same id</b>"
    page = f"/projects/{project.pk}/setup/rules/"
    new = {"rule1__name": name, "rule1__0__a": "nid"}
    assert "Choose a column of each record" in step(lead, project, "rules", **new).text
    new |= {"rule1__0__b": "national_id"}
    assert "needs a condition" in step(lead, project, "rules", **new, rule1__0__test="differs").text
    step(lead, project, "rules", **new)
    step(lead, project, "rules", **{"raise": "rule1"})
    assert drafted(lead, project) == spec_with(SAME_ID | {"name": name}, SEX).rules
    caught = preview(lead, project)["rules"][0]["caught"]
    assert f"Catches {caught} pairs" in lead.get(page).text and name not in lead.get(page).text

    step(lead, project, "rules", rule0__name="=1+1", remove="rule1", start="")
    run_jobs()
    table = exported(lead, project, "links.csv")
    assert table["rule"].value_counts()["'=1+1"] == caught == len(made_by_rule(lead, project))
    assert "'=1+1" in set(exported(lead, project, "records.csv")["rule"])
    assert [rule.name for rule in drafted(lead, project)] == ["=1+1"]


def test_a_rule_that_fails_can_be_mended_on_its_page(lead, files):
    project = start(lead, files.a, files.b)
    page = f"/projects/{project.pk}/setup/rules/"
    step(lead, project, "rules", rule0__name="Wide", rule0__0__a="sex")
    assert preview(lead, project)["rules"][0]["refusal"] and "too many" in lead.get(page).text
    odd = {"rule0__action": "never", "rule0__0__a": "town", "rule0__0__b": "town"}
    step(lead, project, "rules", **odd, rule0__0__test="within")
    assert preview(lead, project) is None and "needs numbers" in lead.get(page).text
    step(lead, project, "rules", remove="rule0")
    assert preview(lead, project)["rules"] == []
    absent = spec_with(SEX | {"conditions": [{"a": "gender", "test": "differs"}]}).to_dict()
    reply = lead.put(api(project, "setup/"), {"spec": absent}, format="json")
    assert reply.status_code == 400 and "gender" in reply.text


def test_the_desk_names_the_rule_unless_its_column_is_withheld(lead, files):
    project = start(lead, files.a, files.b, SEX | {"name": "M against F"})
    clerk = person("clerk", project)
    task = lease(clerk, project)
    assert task["referral"] == {"cause": "A rule sends this link to review.", "rule": "M against F"}
    set_desk(lead, project, masked_columns=["town"])
    assert lease(clerk, project)["referral"]["rule"] == "M against F"
    for withheld in (
        {"masked_columns": ["sex"]},
        {"masked_columns": [], "hidden_columns": ["sex"]},
    ):
        set_desk(lead, project, **withheld)
        task = lease(clerk, project)
        assert task["referral"]["rule"] is None and "M against F" not in str(task)


def test_rival_links_of_a_rule_go_to_the_desk_together(lead, files):
    both = files.a.merge(files.b, left_on="nid", right_on="national_id")
    id_a, id_b, nid = both[both["nid"].str.startswith("N")].iloc[0][["id_x", "id_y", "nid"]]
    other = files.b.loc[~files.b["id"].isin(files.truth["id_b"]), "id"].iloc[0]
    b = files.b.assign(national_id=files.b["national_id"].mask(files.b["id"] == other, nid))
    project = start(lead, files.a, b, SAME_ID)
    clerk = person("clerk", project)
    task = lease(clerk, project)
    assert "more than one other" in task["referral"]["cause"]
    assert {record["id"] for record in task["records"]} == {id_a, id_b, other}
    answer(clerk, task, "match" if ids(task) == (id_a, id_b) else "non_match")
    decided = links(lead, project)
    assert decided[id_a, id_b] in ("clerk", "rule") and (id_a, other) not in decided


def test_a_verdict_against_a_rule_goes_to_an_adjudicator_who_outranks_it(lead, files):
    project = start(lead, files.a, files.b, SAME_ID)
    clerk, judge = person("clerk", project), person("judge", project, "adjudicator")
    pair, second, *_ = made_by_rule(lead, project)
    answer(clerk, ask_about(clerk, project, *pair), "non_match")
    assert links(lead, project)[pair] == "rule" and waiting(lead, project) == {pair: "adjudicator"}
    task = adjudicate(judge, project)
    assert task["dispute"]["cause"] == "A verdict goes against a rule."
    assert task["referral"]["rule"] == SAME_ID["name"]
    answer(judge, task, "non_match")
    assert pair not in links(lead, project) and not waiting(lead, project)

    named = dict(zip(("id_a", "id_b"), second, strict=True))
    page = lead.post(
        f"/projects/{project.pk}/verdicts/pair/", named | {"form": "open"}, follow=True
    )
    assert SAME_ID["name"] in page.text
    override(lead, project, second, "non_match")
    assert second not in links(lead, project)


def test_rules_apply_to_a_batch_and_survive_an_archive(lead, files):
    whole = start(lead, files.a, files.b, DIED, SAME_ID)
    project = start(lead, files.a, files.b[:100], DIED, SAME_ID)
    batch = ContentFile(files.b[100:].to_csv(index=False).encode(), "late.csv")
    assert lead.post(api(project, "batches/"), {"file": batch, "to": "b"}).status_code < 300
    run_jobs()
    assert made_by_rule(lead, project) == made_by_rule(lead, whole)

    lead.post(api(project, "archive/"))
    run_jobs()
    content = ContentFile(lead.get(api(project, "archive/file/")).getvalue(), "sent.zip")
    sent = lead.post("/api/v1/imports/", {"file": content}).json()
    run_jobs()
    moved = Project.objects.get(pk=lead.get(f"/api/v1/imports/{sent['id']}/").json()["project"])
    first, *others = made_by_rule(lead, whole)
    override(lead, moved, first, "non_match")
    assert made_by_rule(lead, moved) == others
