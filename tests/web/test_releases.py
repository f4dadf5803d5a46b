import io
from datetime import timedelta

import pandas as pd
import pytest
from django.core.files.storage import default_storage

from linkage_core import Spec, synthetic
from linkage_core.base.messages import caution
from linkage_core.linkage.run import Run
from linkweb.processes import pruning
from linkweb.projects.actions import set_member
from linkweb.releases.models import Release
from linkweb.workflow.actions import create_project
from tests.support.furnishing import as_file, ok
from tests.support.marked import MARK, is_marked, marked_files
from tests.support.scoring import pair_set
from tests.support.web import answer, api, ids, lease, person, run_jobs, start_project, upload

FILES = ("links.csv", "verdicts.csv", "audit.csv", "spec.toml", "report.html", "keys.csv?study=x")


def sign_off(client, project, name="First", **more):
    made = ok(client.post(api(project, "releases/"), {"name": name, **more}, format="json")).json()
    run_jobs("release")
    path = api(project, f"releases/{made['id']}/")
    found = client.get(path).json()
    assert found["status"] == "ready", found["error"]
    return path


def content(client, path):
    return ok(client.get(path)).getvalue()


def table(client, path):
    return pd.read_csv(io.BytesIO(content(client, path)), dtype=str, keep_default_na=False)


def undo_a_link(lead, project):
    pair = table(lead, api(project, "links.csv")).iloc[0][["id_a", "id_b"]].to_dict()
    ok(lead.post(api(project, "overrides/"), {**pair, "verdict": "non_match", "comment": "Twins."}))
    return frozenset(pair.values())


def test_a_release_holds_the_verdicts_given_before_it_and_can_be_compared(project, lead):
    first = sign_off(lead, project)
    undone = undo_a_link(lead, project)
    second = sign_off(lead, project, "Second")
    for name in ("links.csv", "verdicts.csv", "spec.toml"):
        assert content(lead, second + name) == content(lead, api(project, name))
    old, new = (pair_set(table(lead, f"{each}links.csv")) for each in (first, second))
    assert undone in old - new
    since = f"?since={lead.get(first).json()['id']}"
    assert lead.get(f"{second}comparison/{since}").json() == {
        "links_kept": len(old & new),
        "links_made": len(new - old),
        "links_undone": len(old - new),
        "settings_changed": [],
    }
    changes = table(lead, f"{second}changes.csv{since}")
    assert pair_set(changes[changes["change"] == "undone"]) == old - new


def test_nothing_changes_a_release_and_it_goes_with_its_project(lead, files, monkeypatch):
    project = start_project(lead, files.a, files.b[:400])
    run_jobs()
    release = sign_off(lead, project, columns=["a.sex"])
    frozen = [content(lead, release + name) for name in ("", *FILES)]
    ok(lead.post(api(project, "batches/"), {"file": as_file(files.b[400:], "n.csv"), "to": "b"}))
    run_jobs()
    old, new = (
        table(lead, f"{each}keys.csv?study=x").set_index(["source", "id"])["key"]
        for each in (release, sign_off(lead, project, "Grown"))
    )
    assert len(new) > len(old) and (new[old.index] == old).mean() > 0.99
    undo_a_link(lead, project)
    ok(lead.patch(api(project), {"labels": ["One", "Two"]}, format="json"))
    ok(lead.patch(api(project, "method/"), {"method": "em"}, format="json"))
    run_jobs()
    monkeypatch.setattr(pruning, "GRACE", timedelta(0))
    pruning.prune()
    assert not project.rounds.first().links_file
    assert [content(lead, release + name) for name in ("", *FILES)] == frozen
    stored = Release.objects.first().links_file
    ok(lead.delete(api(project, "?with_verdicts=true")))
    pruning.prune()
    assert not Release.objects.exists() and not default_storage.exists(stored)


def test_the_report_counts_what_the_files_hold(lead, files):
    project = start_project(lead, files.a, files.b[:300], audited=True)
    run_jobs()
    truth = pair_set(files.truth)
    ok(lead.post(api(project, "stop/")))
    run_jobs()
    for _ in range(15):
        task = lease(lead, project)
        answer(lead, task, "match" if ids(task) in truth else "non_match")
    release = sign_off(lead, project, columns=["a.sex"])
    found, links = lead.get(release).json(), table(lead, f"{release}links.csv")
    report, overview = found["contents"]["report"], lead.get(api(project, "overview/")).json()
    counted = [(len(files.a), links["id_a"].nunique()), (300, links["id_b"].nunique())]
    for result in (report, overview):
        assert [(each["records"], each["linked"]) for each in result["sources"]] == counted
    assert report["is_audited"] and report["fnr"]["estimate"] == overview["fnr"]["estimate"]
    assert report["fmr"]["rate"]["estimate"] == overview["fmr"]["rate"]["estimate"]
    assert (
        f"{overview['audit']['waiting']} audit tasks are still to be answered."
        in found["still_open"]
    )
    crossed = pd.crosstab(files.a["sex"], files.a["id"].isin(links["id_a"]))
    for row in (group["balance"] for group in report["characteristics"][0]["groups"][:2]):
        expected = crossed.loc[row["name"]].tolist()
        assert [row["unlinked"], row["linked"]] == pytest.approx(expected, abs=2)
    joined = files.a.merge(links, left_on="id", right_on="id_a")
    assert 0 < sum(pattern["links"] for pattern in report["patterns"]) <= len(joined) + 16


def test_keys_group_a_deduplication_as_its_clusters_do(lead):
    people, _ = synthetic.one_file(200)
    project = start_project(lead, people)
    run_jobs()
    release = sign_off(lead, project, columns=["a.sex"])
    keys, other = (table(lead, f"{release}keys.csv?study={study}")["key"] for study in "xy")
    records = table(lead, api(project, "records.csv"))
    clusters = records["cluster"]
    assert (
        len(set(zip(keys, clusters, strict=True)))
        == keys.nunique()
        == clusters.nunique()
        < len(people)
    )
    assert not keys.isin(other).any()
    [source] = lead.get(release).json()["contents"]["report"]["sources"]
    assert source["linked"] == (records["cluster_size"] != "1").sum()
    assert b"Records with a duplicate" in content(lead, f"{release}report.html")
    offered = lead.get(f"/projects/{project.pk}/export/").context
    assert {*offered["link_columns"], *offered["value_columns"]} == set(records)


def test_a_reader_meets_no_value_in_cautions_placeholders_or_categories(lead, monkeypatch):
    files = marked_files(300)
    fields = [
        {"name": name, "kind": "text", "a": [name], "missing": [MARK]}
        for name in ("surname", "address", "birth_date")
    ]
    project = create_project(
        name="<b>Census</b>",
        datasets=[
            upload(lead, files.a.assign(faith=[MARK] * 3 + ["none"] * (len(files.a) - 3))),
            upload(lead, files.b),
        ],
        spec=Spec.from_dict({"fields": fields}),
        by=lead.user,
    )
    run_jobs()
    monkeypatch.setattr(Run, "cautions", [caution("column_of", column=MARK, file="a.csv")])
    release = sign_off(lead, project, "<i>One</i>", columns=["a.faith", "a.surname", "b.address"])
    assert is_marked(content(lead, f"{release}spec.toml"))
    reader = person("reader", project, "reader")
    for path in (release, release.removeprefix("/api/v1"), f"{release}report.html"):
        assert not is_marked(content(reader, path))
    report = content(reader, f"{release}report.html")
    assert b"raised 1 caution" in report and b"<i>" not in report and b"<b>" not in report


def test_a_clerk_who_becomes_a_reader_loses_the_task_in_hand(project, clerk):
    task = lease(clerk, project)
    set_member(project=project, username="clerk", role="reader")
    assert clerk.get(f"/api/v1/tasks/{task['id']}/").status_code == 403
    assert clerk.get(f"/projects/{project.pk}/").url.endswith("/releases/")


def test_signing_off_says_what_is_open_and_refuses_what_is_wrong(project, lead):
    def post(**body):
        return lead.post(api(project, "releases/"), body, format="json")

    assert b"Review has not ended." in content(lead, f"/projects/{project.pk}/releases/")
    made = post(name="First").json()
    assert made["status"] == "working" and "Review has not ended." in made["still_open"]
    assert lead.get(api(project, f"releases/{made['id']}/links.csv")).status_code == 409
    assert person("reader", project, "reader").get(api(project, "releases/")).json()["count"] == 0
    for body in ({"name": "First"}, {"name": " "}, {"name": "Second", "columns": ["a.id"]}):
        assert post(**body).status_code == 400


@pytest.mark.parametrize(
    ("address", "columns"),
    [
        ("links.csv?columns=id_b,id_a", ["id_b", "id_a"]),
        ("records.csv?columns=id_a&columns=b_sex", ["id_a", "b_sex"]),
    ],
)
def test_an_export_has_only_the_chosen_columns(project, lead, address, columns):
    whole = table(lead, api(project, address.partition("?")[0]))
    assert table(lead, api(project, address)).equals(whole[columns])
    for wrong in ("", "surnames"):
        assert lead.get(api(project, f"{address.partition('=')[0]}={wrong}")).status_code == 400


def test_the_chosen_columns_outlast_a_wait_for_the_refit(project, lead, monkeypatch):
    undo_a_link(lead, project)
    ok(lead.patch(api(project, "rules/"), {"batch_size": 7}, format="json"))
    monkeypatch.setattr("linkweb.exports.api.API_SECONDS", 0)
    monkeypatch.setattr("linkweb.runs.replies.PAGE_SECONDS", 0)
    chosen = "columns=id_a&columns=id_b"
    assert chosen in lead.get(api(project, f"links.csv?{chosen}"))["Location"]
    assert chosen in lead.get(f"/projects/{project.pk}/export/?file=links.csv&{chosen}").url


def test_a_linkage_without_links_has_a_report(lead, files):
    project = start_project(lead, files.a[:60], files.b[:60], rule="threshold", upper_weight=200)
    run_jobs()
    release = sign_off(lead, project, columns=["a.sex"])
    assert table(lead, f"{release}links.csv").empty
    assert b"too few links to show any pattern" in content(lead, f"{release}report.html")
    assert table(lead, f"{release}keys.csv?study=x")["key"].nunique() == 120


def test_a_cohort_limits_the_keys_to_the_entities_of_one_source(lead, project, files):
    release = sign_off(lead, project)
    every, cohort = (table(lead, f"{release}keys.csv?study=x&cohort={x}") for x in ("", "a"))
    assert set(cohort["id"]) == {*files.a["id"], *table(lead, f"{release}links.csv")["id_b"]}
    assert len(cohort.merge(every)) == len(cohort) < len(every)
    frozen = table(lead, f"{release}entities.csv")
    assert frozen.equals(table(lead, api(project, "entities.csv")))
    assert len(set(zip(every["key"], frozen["entity"], strict=True))) == every["key"].nunique()
    assert lead.get(f"{release}keys.csv?study=x&cohort=c").status_code == 400
