import io

import numpy as np
import pandas as pd
import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from linkage_core import analysis, link
from linkweb.analyses.models import Analysis
from tests.support.analysing import labelled_table, with_income
from tests.support.team import links, override
from tests.support.web import api, person, run_jobs, start_project

REGRESSION = {"kind": "regression", "outcome": "income", "predictors": ["schooling"]}


@pytest.fixture
def project(lead, files):
    started = start_project(lead, *with_income(files))
    run_jobs()
    return started


def analysed(client, project, form="json", **question):
    reply = client.post(api(project, "analyses/"), question, format=form)
    assert reply.status_code == 201, reply.json()
    assert reply.json()["status"] == "working"
    run_jobs("analysis")
    return client.get(api(project, f"analyses/{reply.json()['id']}/")).json()


def download(client, project, done):
    return io.BytesIO(client.get(api(project, f"analyses/{done['id']}/file/")).getvalue())


def test_an_analysis_holds_the_verdicts_given_before_it(project, lead):
    pair = next(iter(links(lead, project)))
    override(lead, project, pair, "non_match")
    table = pd.read_csv(download(lead, project, analysed(lead, project, kind="draws", draws=2)))
    assert len(table) and pair not in zip(table["id_a"], table["id_b"], strict=True)


def test_the_server_gives_what_python_gives(project, lead, files):
    a, b = with_income(files)
    run = link(a, b)
    done = analysed(lead, project, **REGRESSION)
    assert (done["status"], done["round"]) == ("done", 0)
    expected = analysis.regress(run, a, b, "income", ["schooling"]).table()
    pd.testing.assert_frame_equal(pd.DataFrame(done["result"]["coefficients"]), expected)
    done = analysed(lead, project, kind="population")
    size = done["result"]["corrected"]["size"]
    table = pd.read_csv(download(lead, project, done), index_col=["method", "quantity"])
    assert table.loc[("corrected", "size")].to_dict() == pytest.approx(size)
    assert size == pytest.approx(vars(analysis.population_size(run).corrected.size))
    draws = download(lead, project, analysed(lead, project, kind="draws", draws=3, format="dta"))
    assert pd.read_stata(draws).values.tolist() == analysis.link_draws(run, 3).values.tolist()
    candidates = pd.read_csv(download(lead, project, analysed(lead, project, kind="candidates")))
    assert np.allclose(
        candidates["probability"], analysis.candidate_probabilities(run)["probability"]
    )
    table = labelled_table(400, gamma=1)
    upload = ContentFile(table.to_csv(index=False).encode(), "loans.csv")
    asked = {"label": "label", "features": ["x1", "x2"], "validation": "followed"}
    done = analysed(lead, project, "multipart", kind="classify", file=upload, **asked)
    expected = analysis.classify(table, **asked).predictions["probability"]
    assert np.allclose(pd.read_csv(download(lead, project, done))["probability"], expected)
    for each in lead.get(api(project, "analyses/")).json()["results"]:
        page = lead.get(f"/projects/{project.pk}/analyses/{each['id']}/")
        assert "How to read this" in page.text


def test_bad_questions_are_refused_with_the_reason(project, lead):
    for question, complaint in [
        (REGRESSION | {"outcome": "wage"}, 'no column "wage"'),
        (REGRESSION | {"predictors": ["sex"]}, "a.sex or b.sex"),
        (REGRESSION | {"predictors": ["a.sex"]}, 'linked on "sex"'),
        (REGRESSION | {"predictors": []}, "needs predictors"),
        (REGRESSION | {"gamma": 1}, "takes no gamma"),
        ({"kind": "draws", "draws": 10**6}, "draws"),
        ({"kind": "classify", "label": "sex", "features": ["town"], "gamma": 0}, "one table"),
        ({"kind": "classify", "label": "sex", "features": ["town"], "table": "a"}, "Give γ"),
    ]:
        reply = lead.post(api(project, "analyses/"), question, format="json")
        assert reply.status_code == 400 and complaint in reply.json()["detail"]
    assert not Analysis.objects.exists()
    failed = analysed(lead, project, kind="mean", outcome="region")
    assert failed["status"] == "failed" and "must hold numbers" in failed["error"]
    assert "must hold numbers" in lead.get(f"/projects/{project.pk}/analyses/{failed['id']}/").text


def test_the_page_runs_an_analysis_that_only_its_supervisors_reach(
    project, lead, files, django_capture_on_commit_callbacks
):
    pages = f"/projects/{project.pk}/analyses/"
    assert "sex (linked on)" in lead.get(pages).text
    asked = {"outcome": "b.income", "by": "a.sex"}
    assert "were linked on" in lead.post(f"{pages}?kind=mean", asked).text
    page = lead.post(f"{pages}?kind=mean", asked | {"allow_linking_columns": "on"}).url
    assert "data-waiting" in lead.get(page).text
    run_jobs("analysis")
    assert all(words in lead.get(page).text for words in ("sex = F", "Lahiri", "were linked on"))
    done = Analysis.objects.get()
    assert 'value="a.sex" selected' in lead.get(f"{pages}?kind=mean&like={done.pk}").text

    clerk, stranger = person("clerk", project), person("stranger")
    elsewhere = start_project(stranger, files.a)
    for rest in (f"analyses/{done.pk}/", f"analyses/{done.pk}/file/"):
        assert clerk.get(api(project, rest)).status_code == 403
        assert stranger.get(api(elsewhere, rest)).status_code == 404
    with django_capture_on_commit_callbacks(execute=True):
        assert lead.post(f"{page}delete/").status_code == 302
    assert not Analysis.objects.exists() and not default_storage.exists(done.file)
