import io
from html import escape

import pandas as pd
import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.urls import get_resolver

from linkage_core import Spec, synthetic
from linkage_core.reading import limits
from linkweb.datasets.models import Dataset
from linkweb.projects.actions import set_member
from linkweb.projects.models import Project
from linkweb.workflow.models import Setup
from tests.support.setting_up import preview, step
from tests.support.web import answer, api, lease, person, run_jobs, start_project, upload
from tests.web.walking.world import routes as all_routes


@pytest.fixture(scope="module")
def small():
    return synthetic.two_files(150)


@pytest.fixture
def project(lead, small):
    """Fitted, with a queue that lasts however sure the model is."""
    started = start_project(lead, small.a, small.b, batch_size=5, min_verdicts=50)
    run_jobs()
    return started


@pytest.fixture
def guided(lead, small):
    """Uploaded in the browser and read, with its first fit held."""
    a, b = (ContentFile(t.to_csv(index=False).encode(), "a.csv") for t in (small.a, small.b))
    lead.post("/projects/new/", {"file_a": a, "file_b": b, "guided": ""})
    run_jobs()
    return Project.objects.get()


def links(client, project):
    return client.get(api(project, "links.csv")).getvalue()


def test_accepting_every_step_gives_the_links_of_skipping_them(guided, lead, small):
    step(lead, guided, "columns")
    assert lead.get(api(guided)).json()["status"] == "setup"
    step(lead, guided, "comparisons", start="")
    unguided = start_project(lead, small.a, small.b)
    run_jobs()
    assert Project.objects.get(pk=guided.pk).spec == {}
    assert links(lead, guided) == links(lead, unguided)


def test_edits_in_both_steps_reach_the_fit(guided, lead):
    step(
        lead, guided, "columns",
        field2__use=None, field1__missing="Smith; ?",
        field7__a0="birth_date", field7__b0="birth_date", field7__name="year",
        field7__kind="date_part", field7__part_a="year", field7__part_b="year",
    )  # fmt: skip
    spare = len(preview(lead, guided)["spec"]["passes"])
    changes = {
        "comparison0__levels": "exact, edits <= 2",
        f"pass{spare}__keys": "year + first1(town)",
    }
    step(lead, guided, "comparisons", start="", cardinality="many-to-one", **changes)
    run_jobs()
    spec = Spec.from_toml(lead.get(api(guided, "spec.toml")).getvalue())
    fields = {field.name: field for field in spec.fields}
    assert "sex" not in fields
    assert (fields["surname"].missing, fields["year"].part_b) == (("Smith", "?"), "year")
    assert spec.comparisons[0].levels == ("exact", "edits <= 2")
    assert (spec.passes[-1].keys, spec.cardinality) == (("year", "first1(town)"), "many-to-one")


def test_a_faulty_edit_is_explained_and_stays_in_its_box(guided, lead):
    page = step(lead, guided, "comparisons", comparison0__levels="exact, sort of").text
    assert "has the unknown level" in page
    assert "exact, sort of" in page
    assert "Choose a column of each file" in step(lead, guided, "columns", field0__b0="").text
    assert "another page" in step(lead, guided, "columns", version="old", field0__use=None).text
    assert lead.get(api(guided, "setup/")).json()["draft"] == {}


def test_the_preview_counts_pairs_and_power_as_brute_force_does(guided, lead, small):
    spec = {"passes": [{"keys": ["sex", "first4(birth_date)"]}]}
    lead.put(api(guided, "setup/"), {"spec": spec}, format="json")
    found = preview(lead, guided)
    pairs = small.a.merge(small.b, how="cross").query("sex_x != '' and sex_y != ''")
    agreeing = pairs.query("sex_x == sex_y")
    years = [agreeing[f"birth_date_{side}"].str[:4] for side in "xy"]
    blocks = agreeing[(years[0] == years[1]) & (years[0] != "")].groupby(["sex_x", years[0]]).size()
    assert found["passes"][0]["pairs"] == blocks.sum()
    assert [block["pairs"] for block in found["passes"][0]["largest"]] == blocks.nlargest(
        3
    ).tolist()
    assert found["fields"][2]["one_in"] == pytest.approx(len(pairs) / len(agreeing))


def test_a_profile_shows_gaps_common_values_and_placeholders(lead):
    names = ["Jo", "Jo", "Jo", "Al", "UNKNOWN", "UNKNOWN", "", "Di"]
    dataset = upload(lead, pd.DataFrame({"id": range(8), "name": names}))
    url = f"/api/v1/datasets/{dataset.pk}/profile/"
    assert lead.get(url).status_code == 409
    run_jobs()
    (column,) = lead.get(url).json()["columns"]
    assert (column["missing_share"], column["distinct"]) == (3 / 8, 3)
    assert column["commonest"][0] == {"value": "Jo", "rows": 3}
    assert column["placeholders"] == [{"value": "UNKNOWN", "rows": 2}]


def test_a_changed_spec_reruns_the_project_and_keeps_every_verdict(project, lead):
    for _ in range(3):
        answer(lead, lease(lead, project), "match")
    verdicts = lead.get(api(project, "verdicts.csv")).getvalue()
    spec = '[[fields]]\nname = "surname"\nkind = "name"\na = ["{}"]'
    refused = lead.put(api(project, "spec/"), {"spec": spec.format("alias")}, format="json")
    assert 'the column "alias", which a.csv lacks' in refused.json()["detail"]
    lead.put(api(project, "spec/"), {"spec": spec.format("surname")}, format="json")
    run_jobs()
    ran = Spec.from_toml(lead.get(api(project, "spec.toml")).getvalue())
    assert ([field.name for field in ran.fields], ran.review.batch_size) == (["surname"], 5)
    assert lead.get(api(project, "verdicts.csv")).getvalue() == verdicts
    by_clerks = pd.read_csv(io.BytesIO(links(lead, project))).query("decision == 'clerk'")
    assert len(by_clerks) == 3


def test_the_downloaded_draft_uploads_again(guided, lead):
    before = preview(lead, guided)
    text = lead.get(api(guided, "setup/draft.toml")).getvalue()
    lead.post(f"/projects/{guided.pk}/setup/spec/", {"spec": ContentFile(text, "spec.toml")})
    assert lead.get(api(guided, "setup/")).json()["draft"]["fields"] == before["spec"]["fields"]
    assert preview(lead, guided)["passes"] == before["passes"]


def test_a_failed_reading_is_mended_without_another_upload(lead, small):
    project = start_project(lead, small.a.assign(id="7"), small.b)
    run_jobs()
    assert lead.get(api(project)).json()["status"] == "failed"
    url = f"/api/v1/datasets/{project.datasets[0].pk}/settings/"
    assert lead.put(url, {"encoding": "klingon"}, format="json").status_code == 400
    lead.put(url, {"id_column": ""}, format="json")
    run_jobs()
    assert links(lead, project).splitlines()[1].split(b",")[0].isdigit()
    assert b'[file_a]\nid_column = ""' in lead.get(api(project, "spec.toml")).getvalue()


def test_ids_can_change_until_review_has_begun_and_not_after(project, lead):
    def read_with(**settings):
        lead.put(f"/api/v1/datasets/{project.datasets[0].pk}/settings/", settings, format="json")
        run_jobs()
        return lead.get(f"/api/v1/datasets/{project.datasets[0].pk}/").json()

    assert read_with(id_column="")["id_column"] == ""
    task = lease(lead, project)
    answer(lead, task, "match")
    assert task["record_a"]["id"].isdigit()
    refused = read_with(id_column="id")
    assert (refused["status"], refused["id_column"]) == ("ready", "")
    assert "other ids" in refused["error"]
    assert not read_with(id_column="", date_order="day-first")["error"]
    assert (project.fits.count(), project.verdicts.count()) == (2, 1)


def test_a_file_in_anothers_project_cannot_be_read_differently(guided, lead):
    other = person("other")
    set_member(project=guided, username="other", role="supervisor")
    body = {"name": "Mine", "dataset_a": str(guided.datasets[0].pk), "start": False}
    assert other.post("/api/v1/projects/", body, format="json").status_code == 201
    reply = lead.put(f"/api/v1/datasets/{guided.datasets[0].pk}/settings/", {}, format="json")
    assert "a project that you do not supervise" in reply.json()["detail"]


def test_deleting_a_project_takes_its_files_off_the_disk(
    guided, lead, django_capture_on_commit_callbacks
):
    folders = [f"datasets/{dataset.pk}" for dataset in guided.datasets]
    assert all(map(default_storage.exists, folders))
    assert lead.delete(f"/api/v1/{folders[0]}/").status_code == 400
    with django_capture_on_commit_callbacks(execute=True):
        lead.post(f"/projects/{guided.pk}/delete/")
    assert not (Project.objects.exists() or Dataset.objects.exists())
    assert not any(map(default_storage.exists, folders))


def test_a_file_beyond_the_limit_is_refused_before_it_is_stored(lead, monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 10)
    for url, name in (("/api/v1/datasets/", "file"), ("/projects/new/", "file_a")):
        reply = lead.post(url, {name: ContentFile(b"id,name\n1,Jo\n", "a.csv")})
        assert "a.csv is more than the limit" in reply.text
    assert not Dataset.objects.exists()


def test_markup_in_headers_and_values_stays_text_on_every_page_and_in_the_report(lead, small):
    markup = "<script>alert(1)</script>"
    a, b = (
        table.replace({"sex": {"F": markup}}).rename(columns={"sex": f"={markup}"})
        for table in (small.a, small.b)
    )
    project = start_project(lead, a, b)
    run_jobs()
    preview(lead, project)
    routes = [
        route.replace("<uuid:project_id>", str(project.pk))
        for route in all_routes(get_resolver().url_patterns)
        if route.startswith("projects/<") or route.endswith("report.html")
    ]
    pages = {r: lead.get(f"/{r}").getvalue().decode() for r in routes if "<" not in r}
    assert not [route for route, page in pages.items() if markup in page]
    showing = " ".join(route for route, page in pages.items() if escape(markup) in page)
    assert "setup/comparisons/" in showing and "report.html" in showing


def test_a_long_fit_is_announced_before_it_starts(lead, project):
    def estimate():
        page = lead.get(f"/projects/{project.pk}/setup/").text
        return lead.get(api(project, "setup/")).json()["estimated_seconds"], "roughly" in page

    seconds, is_announced = estimate()
    assert seconds < 10 and not is_announced
    run_jobs()
    setup = Setup.objects.get(project=project)
    setup.preview["candidate_pairs"] = 10**9
    setup.save()
    seconds, is_announced = estimate()
    assert 120 < seconds < 3600 and is_announced
