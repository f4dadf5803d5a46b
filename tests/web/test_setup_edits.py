"""The set-up has no dead end, and loses no edit."""

import io

import pandas as pd
import pytest
from django.core.files.base import ContentFile

from linkage_core import Spec, synthetic
from linkweb.projects.models import Project
from tests.support.prefilled import Prefilled
from tests.support.setting_up import preview, step
from tests.support.team import links
from tests.support.web import answer, api, lease, run_jobs


@pytest.fixture(scope="module")
def files():
    return synthetic.two_files(150)


def as_file(text, name="a.csv"):
    return ContentFile(text.encode(), name)


def guide(lead, *texts):
    given = dict(zip(("file_a", "file_b"), map(as_file, texts), strict=False))
    lead.post("/projects/new/", {**given, "guided": ""})
    run_jobs()
    return Project.objects.get()


@pytest.fixture
def guided(lead, files):
    return guide(lead, files.a.to_csv(index=False), files.b.to_csv(index=False))


def test_bad_rows_are_shown_and_left_out_or_the_file_is_replaced(lead, files):
    lines = (mended := files.a.to_csv(index=False)).splitlines()
    lines[3], lines[9] = f"={lines[3]},<b>one more", lines[9].replace(",", ',"', 1)
    project = guide(lead, "\n".join(lines))
    url, dataset = f"/projects/{project.pk}/setup/", f"/api/v1/datasets/{project.datasets[0].pk}/"
    page = lead.get(url).text
    assert "2 bad rows" in page and "&lt;b&gt;one more" in page and "Leave them out" in page

    lead.post(url, {"form": "skip-a"})
    run_jobs()
    assert lead.get(dataset).json()["rows"] == len(files.a) - 2
    left_out = pd.read_csv(io.BytesIO(lead.get(f"{dataset}bad-rows.csv").getvalue()))
    assert left_out[["row", "text"]].to_numpy().tolist() == [[4, f"'{lines[3]}"], [10, lines[9]]]

    before = lead.get(dataset).json()
    for text, name, rows in (("", "a.csv", before["rows"]), (mended, "mended.csv", len(files.a))):
        lead.post(url, {"form": "replace-a", "a-file": as_file(text or "id\n", "mended.csv")})
        run_jobs()
        now = lead.get(dataset).json()
        assert (now["name"], now["rows"], now["bad_rows"]) == (name, rows, 0)
        assert (now["sha256"] == before["sha256"]) == bool(now["error"]) == (not text)


def test_a_mistyped_id_column_leaves_the_result_as_it_was(project, lead):
    before = links(lead, project)
    address = f"/api/v1/datasets/{project.datasets[0].pk}/"
    lead.put(f"{address}settings/", {"id_column": "idd"}, format="json")
    run_jobs()
    assert 'no column "idd"' in lead.get(address).json()["error"]
    assert links(lead, project) == before


def test_an_answer_fixes_the_ids_and_an_open_task_does_not(project, lead, files):
    lead.patch(api(project, "rules/"), {"min_verdicts": 50}, format="json")
    run_jobs()
    address, stale = f"/api/v1/datasets/{project.datasets[0].pk}/", lease(lead, project)
    lead.put(f"{address}settings/", {"id_column": ""}, format="json")
    run_jobs()
    assert answer(lead, stale, "match").status_code == 404
    task = lease(lead, project)
    assert task["record_a"]["id"].isdigit()

    # The answer comes while the file is being read.
    lead.put(f"{address}settings/", {"id_column": "id"}, format="json")
    answer(lead, task, "match")
    run_jobs()
    assert "review has begun" in lead.get(address).json()["error"]
    assert project.rounds.exists()
    refused = lead.put(f"{address}file/", {"file": as_file(files.b.to_csv(index=False))})
    assert "review has begun" in refused.json()["detail"]


def test_changing_some_fields_keeps_what_was_tuned_for_the_others(guided, lead):
    found = preview(lead, guided)["spec"]
    at = {field["name"]: n for n, field in enumerate(found["fields"])}
    tuned = {f"comparison{at['surname']}__levels": "exact, edits <= 2"}
    tuned |= {"pass0__keys": "first3(surname)+town", "pass1__keys": "given_name+sex"}
    tuned |= {"pass0__neighbours": "", "pass1__neighbours": ""}
    assert step(lead, guided, "comparisons", **tuned).status_code == 302
    changes = {f"field{at['town']}__kind": "text", f"field{at['surname']}__name": "family + name"}
    step(lead, guided, "columns", **changes, **{f"field{at['given_name']}__use": None})
    spec = Spec.from_dict(preview(lead, guided)["spec"])
    levels = {comparison.field: comparison.levels for comparison in spec.comparisons}
    assert levels["family + name"] == ("exact", "edits <= 2")
    assert levels["town"][1].startswith("tfidf") and "given_name" not in levels
    assert spec.passes[0].keys == ("first3(family + name)", "town")
    assert "given_name" not in str(spec.passes)

    step(lead, guided, "comparisons", pass0__keys="town+family + name")
    assert preview(lead, guided)["spec"]["passes"][0]["keys"] == ["town", "family + name"]


def test_a_step_is_saved_on_the_way_to_any_other(guided, lead):
    reply = step(lead, guided, "comparisons", pair_budget=5_000, then="setup")
    assert reply["Location"] == f"/projects/{guided.pk}/setup/"
    assert lead.get(api(guided, "setup/")).json()["draft"] == {"pair_budget": 5_000}


@pytest.mark.parametrize("how", ["page", "call"])
def test_settings_saved_after_a_spec_outlast_its_start(guided, lead, how):
    spec = "[review]\nbudget = 50\nbatch_size = 7"
    lead.put(api(guided, "setup/"), {"spec": spec}, format="json")
    if how == "page":
        url = f"/projects/{guided.pk}/settings/"
        lead.post(url, Prefilled(lead.get(url).text).values | {"batch_size": 20})
    else:
        lead.patch(api(guided, "rules/"), {"batch_size": 20}, format="json")
    lead.post(api(guided, "setup/start/"))
    rules = lead.get(api(guided, "rules/")).json()
    assert (rules["budget"], rules["batch_size"]) == (50, 20)


def test_a_coded_column_that_is_paired_by_hand_is_recoded(lead, files):
    coded = files.b.assign(q7=files.b["sex"].map({"M": "1", "F": "2"})).drop(columns="sex")
    project = guide(lead, files.a.to_csv(index=False), coded.to_csv(index=False))
    fields = [{"name": name, "kind": "name", "a": [name]} for name in ("surname", "town")]
    fields += [
        {"name": "sex", "kind": "category", "a": ["sex"], "b": ["q7"]},
        {"name": "mispaired", "kind": "category", "a": ["sex"], "b": ["postcode"]},
    ]
    lead.put(api(project, "setup/"), {"spec": {"fields": fields}}, format="json")
    bits = {field["name"]: field["bits"] for field in preview(lead, project)["fields"]}
    assert (bits["sex"], bits["mispaired"]) == (pytest.approx(1, abs=0.1), 0)
    assert "No pair agrees" in lead.get(f"/projects/{project.pk}/setup/comparisons/").text
    lead.post(api(project, "setup/start/"))
    run_jobs()
    assert project.fits.get().spec["fields"][2]["recode_b"] == [["1", "m"], ["2", "f"]]
