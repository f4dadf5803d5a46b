import html
import io
import re
import shlex
from contextlib import chdir

import pandas as pd
import pytest
from click.testing import CliRunner

from linkage_core import synthetic
from linkweb.cli.link import link
from linkweb.quality.queries import audit_table
from linkweb.runs.loading import load_links, round_run
from linkweb.runs.queries import required_round
from linkweb.verdicts.queries import verdicts_in_force
from linkweb.workflow.actions import stop_review
from tests.support.scoring import pair_set
from tests.support.web import answer, api, ids, lease, run_jobs, start_project

PAGES = ["", "error-rates/", "subgroups/", "thresholds/", "model/", "links/", "explain/"]


@pytest.fixture
def project(lead, files):
    started = start_project(lead, files.a, files.b, audited=True, batch_size=5)
    run_jobs()
    return started


def work(clerk, project, truth, most=500):
    """Answer rightly until nothing is left, and let the workers catch up."""
    true, given = pair_set(truth), 0
    while given < most and (task := lease(clerk, project)):
        answer(clerk, task, "match" if frozenset(ids(task)) in true else "non_match")
        given += 1
    run_jobs()
    return given


def text_of(reply):
    assert reply.status_code == 200
    return reply.getvalue().decode()


def test_the_default_audit_is_drawn_in_two_parts_and_never_trains(project, lead, clerk, files):
    assert lead.get(api(project, "quality/")).json()["source"] == "model"
    opening = lead.get(api(project, "audit/")).json()["waiting"]
    assert 0 < opening < 15
    stop_review(project=project)
    run_jobs()
    while work(clerk, project, files.truth):
        pass
    quality, progress = (lead.get(api(project, x)).json() for x in ("quality/", "audit/"))
    assert progress["waiting"] == 0
    assert 2 * opening < progress["answered"] <= 40
    assert quality["source"] == "audit"
    assert quality["missed_match_rate"]["sample_size"] > quality["tasks"] == progress["answered"]
    assert verdicts_in_force(project).empty
    assert lead.get(api(project, "rounds/")).json()[-1]["quality"]["fmr"] == quality["fmr"]

    sample = pd.read_csv(io.StringIO(text_of(lead.get(api(project, "audit.csv")))), dtype=str)
    again = round_run(required_round(project)).quality(sample)
    assert again.fmr.high == pytest.approx(quality["fmr"]["high"])


@pytest.mark.parametrize(("is_stopped", "second"), [(False, "match"), (True, "unsure")])
def test_a_slip_in_the_audit_gets_a_second_look_and_then_an_adjudicator(
    project, lead, clerk, files, is_stopped, second
):
    stop_review(project=project)
    run_jobs()
    links = round_run(required_round(project)).links().query("probability > 0.999")
    sure, truth = pair_set(links) & pair_set(files.truth), pair_set(files.truth)
    while (pair := frozenset(ids(task := lease(clerk, project)))) not in sure:
        answer(clerk, task, "match" if pair in truth else "non_match")
    answer(clerk, task, "non_match")
    if is_stopped:
        for _ in range(2):
            lead.post(api(project, "audit/stop/"))
            run_jobs()
        while ids(again := lease(clerk, project)) != ids(task):
            answer(clerk, again, "match" if frozenset(ids(again)) in truth else "non_match")
        answer(clerk, again, second)
    while work(clerk, project, files.truth):
        pass
    looks = project.verdicts.filter(id_a=ids(task)[0], id_b=ids(task)[1])
    assert [look.answer for look in looks] == ["non_match", second]
    assert lead.get(api(project, "overview/")).json()["disputes"] == 1
    assert "1 disputed audit task" in text_of(lead.get(f"/projects/{project.pk}/"))

    disputed = lead.post(api(project, "next/"), {"mode": "adjudication"}).json()
    answer(lead, disputed, "match")
    run_jobs()
    assert "disputed audit" not in text_of(lead.get(f"/projects/{project.pk}/"))
    judged = audit_table(required_round(project)).set_index(["id_a", "id_b"])
    assert judged.loc[ids(task), "verdict"] == "match"


def test_a_margin_gives_a_sample_size_which_can_be_drawn_and_stopped(project, lead):
    waiting = lead.get(api(project, "audit/")).json()["waiting"]
    plan = lead.get(api(project, "audit/plan/?margin=0.025")).json()
    assert plan["size"] == plan["verdicts"] - waiting > 0
    page = text_of(lead.get(f"/projects/{project.pk}/error-rates/?rate=fmr&points=2.5"))
    assert f"Add {plan['size']} tasks" in page
    lead.post(f"/projects/{project.pk}/audit/", {"size": plan["size"]})
    assert lead.post(api(project, "audit/"), {"size": 5}).json()["waiting"] == plan["verdicts"] + 5
    run_jobs()
    assert audit_table(required_round(project))["task"].nunique() == plan["verdicts"] + 5
    assert lead.get(api(project, "overview/")).json()["audit"]["waiting"] == plan["verdicts"] + 5
    assert lead.post(api(project, "audit/stop/")).json()["waiting"] == 0
    stop_review(project=project)
    run_jobs()
    assert lead.get(api(project, "audit/")).json()["waiting"] == 0


@pytest.mark.parametrize("name_b", ["b.csv", "a.csv"])
def test_the_report_says_how_to_reproduce_the_links_exactly(
    project, lead, clerk, files, tmp_path, name_b
):
    project.refresh_from_db()
    project.datasets[1].name = name_b
    project.datasets[1].save()
    work(clerk, project, files.truth, most=12)
    report = text_of(lead.get(api(project, "report.html")))
    assert project.datasets[0].sha256 in report
    assert not re.search(r"<(script|link|img)", report)
    assert not any(f">{value}<" in report for value in files.a["surname"] if value)

    def part(name):
        return html.unescape(re.search(f'<pre id="{name}">(.*?)</pre>', report, re.DOTALL)[1])

    arguments = shlex.split(part("command"))[2:]
    for path, table in zip(arguments, (files.a, files.b), strict=False):
        assert f"<bdi>{path}</bdi>" in report
        (tmp_path / path).parent.mkdir(exist_ok=True)
        table.to_csv(tmp_path / path, index=False)
    for name in ("spec.toml", "verdicts.csv", "audit-verdicts.csv"):
        reply = lead.get(api(project, name))
        (tmp_path / reply["Content-Disposition"].split('"')[1]).write_bytes(reply.getvalue())
    assert (tmp_path / "census-spec.toml").read_text() == part("spec")
    with chdir(tmp_path):
        result = CliRunner().invoke(link, arguments)
    assert result.exit_code == 0, result.output
    assert not verdicts_in_force(project).empty
    assert (tmp_path / "links.csv").read_bytes() == lead.get(api(project, "links.csv")).getvalue()

    model = lead.get(api(project, "model/")).json()
    assert model["changes"]["verdicts"] == len(verdicts_in_force(project))
    latest = required_round(project)
    assert round_run(latest).links(rows=True).equals(load_links(latest))


def test_the_api_explains_and_refuses_bad_input_clearly(project, lead):
    found = lead.post(api(project, "links/search/")).json()
    assert found["count"] == required_round(project).summary["links"]
    pair = found["clusters"][0]["links"][0]
    explained = lead.post(api(project, "explain/"), pair).json()
    assert explained["probability"] == pytest.approx(pair["probability"])
    wide = lead.get(api(project, "thresholds/?mu=0&lambda_=0")).json()
    assert wide["proposed"]["tasks"] > wide["current"]["tasks"]
    groups = lead.get(api(project, "quality/subgroups/?file=b&column=surname")).json()
    assert sum(group["fmr"]["denominator"] for group in groups) == found["count"]

    for path, complaint in {
        "thresholds/?low=0.7": "low",
        "thresholds/?low=nan": "low",
        "audit/plan/?margin=nan": "margin",
        "quality/subgroups/?column=shoe": "no column",
    }.items():
        assert complaint in str(lead.get(api(project, path)).json())
        assert lead.get(api(project, path)).status_code == 400
    assert lead.post(api(project, "audit/"), {"size": 20_000}).status_code == 400
    for path in ["thresholds/?low=x", "error-rates/?points=", "explain/?row_a=9999&row_b=0"]:
        assert 'notice error" role="alert">' in text_of(lead.get(f"/projects/{project.pk}/{path}"))
    reply = lead.post(f"/projects/{project.pk}/explain/", {"id_a": "<b>", "id_b": "x"})
    assert "No record has the id_a &quot;&lt;b&gt;" in text_of(reply)


def test_every_page_serves_a_deduplication_and_keeps_its_values_as_text(lead):
    table, _ = synthetic.one_file(150, most_copies=4)
    project = start_project(
        lead, table.assign(note=["<i>", "&b"] * (len(table) // 2) + ["<i>"] * (len(table) % 2))
    )
    assert "Fitting the model" in text_of(lead.get(f"/projects/{project.pk}/model/"))
    run_jobs()
    for page in [*PAGES, "subgroups/?column=a:note", "explain/?row_a=1&row_b=0"]:
        text = text_of(lead.get(f"/projects/{project.pk}/{page}"))
        assert "<i>" not in text
        assert 'role="alert">' not in text
    found = lead.post(api(project, "links/search/"), {"largest_first": True}).json()
    assert found["clusters"][0]["size"] >= 4


def test_cautions_come_before_the_figures_and_fixed_thresholds_keep_the_targets(lead, files):
    project = start_project(lead, files.a[:8], files.a[:8])
    run_jobs()
    fixed = {"band_low": 0.3, "band_high": 0.7, "band_is_fixed": True}
    lead.patch(api(project, "rules/"), fixed, format="json")
    run_jobs()
    page = text_of(lead.get(f"/projects/{project.pk}/"))
    assert page.count("too few to learn") == 1
    assert page.index("too few to learn") < page.index("False match rate")
    assert "(probability 30% to 70%)" in page
    assert "No target" not in page


def test_from_a_search_through_an_explanation_to_an_override_and_back(project, lead, files):
    link = load_links(required_round(project)).iloc[0]
    results = lead.post(f"/projects/{project.pk}/links/", {"text": link["id_a"]})["Location"]
    assert link["id_a"] not in results
    address = html.unescape(re.search(r'href="([^"]*/explain/\?[^"]*)"', lead.get(results).text)[1])
    action = re.search(r'action="([^"]*/verdicts/pair/[^"]*)"', lead.get(address).text)[1]
    lead.post(html.unescape(action), {"form": "override", "verdict": "non_match", "comment": "No"})
    run_jobs()
    assert "Not linked, by a verdict" in lead.get(address).text
    assert "There has been a refit since this search" in lead.get(results).text


def test_an_explanation_puts_paired_columns_on_one_line(lead, files):
    project = start_project(lead, files.a, files.b.rename(columns={"surname": "family_name"}))
    run_jobs()
    page = text_of(lead.get(f"/projects/{project.pk}/explain/?row_a=0&row_b=1"))
    one, other = (html.escape(x) for x in (files.a["surname"].iloc[0], files.b["surname"].iloc[1]))
    assert f"<td><bdi>{one}</bdi></td><td><bdi>{other}</bdi></td>" in page
