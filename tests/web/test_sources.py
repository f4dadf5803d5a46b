"""A project of four sources, whose ids repeat between them."""

from collections import Counter
from itertools import combinations

import pandas as pd
import pytest
from django.core.files.base import ContentFile
from msgspec.structs import replace

from linkage_core import Spec
from linkage_core.spec.fields import LACKING
from linkweb.projects.models import Project
from linkweb.review.queries.lookups import located
from linkweb.trail.models import Event
from tests.support.many import LABELS, four_files, named_pairs
from tests.support.setting_up import preview, step
from tests.support.team import adjudicate, call, exported, group, send_pairs, set_desk
from tests.support.web import api, lease, person, run_jobs, start_project, upload
from tests.web.test_archives import arrived, packed


@pytest.fixture(scope="module")
def four():
    return four_files()


def create(lead, four, **more):
    keys = [str(upload(lead, table, f"{n}.csv").pk) for n, table in enumerate(four.tables)]
    body = {"name": "Four", "datasets": keys, "labels": LABELS, **more}
    reply = lead.post("/api/v1/projects/", body, format="json" if more else "multipart")
    assert reply.status_code == 201, reply.text
    assert reply.json()["datasets"] == keys
    run_jobs()
    return Project.objects.get(pk=reply.json()["id"])


@pytest.fixture
def project(lead, four):
    return create(lead, four)


def name(one, other):
    return dict(zip(("source_a", "id_a", "source_b", "id_b"), (*one, *other), strict=True))


def links(lead, project):
    return named_pairs(exported(lead, project, "links.csv"))


def entities(lead, project):
    table = exported(lead, project, "entities.csv")
    return [[*zip(x["source"], x["id"], strict=True)] for _, x in table.groupby("entity")]


def ask(clerk, project, one, other):
    """Make this pair the only one waiting for clerks, and lease it."""
    project.queue.all().delete()
    Project.objects.update(ending="")
    project.queue.create(rank=1, **located(project, name(one, other)))
    return lease(clerk, project)


def test_clerks_take_several_files_through_review_and_audit(lead, four):
    project = create(lead, four, spec={"review": {"budget": 60, "batch_size": 30}})
    before, clerks = links(lead, project), [person(x, project) for x in ("ann", "bob")]
    layouts, judged = Counter(), set()
    while tasks := [(x, task) for x in clerks if (task := lease(x, project))]:
        for clerk, task in tasks:
            layouts[task["layout"]] += 1
            group(clerk, task, four.groups(task))
        run_jobs()
    after = links(lead, project)
    assert (
        layouts["cluster"]
        and layouts["rivals"]
        and not lead.get(api(project, "audit/")).json()["waiting"]
    )
    assert len(after ^ four.truth) < len(before ^ four.truth)

    for table in (exported(lead, project, f"{x}.csv") for x in ("verdicts", "audit-verdicts")):
        said = {x: named_pairs(table[table["verdict"] == x]) for x in ("match", "non_match")}
        assert said["match"] and said["match"] <= four.truth & after
        assert not said["non_match"] & (four.truth | after)
        judged |= {frozenset(source for source, _ in pair) for pair in said["match"]}
    assert len(judged) == 7
    assert exported(lead, project, "waiting.csv").empty

    found = entities(lead, project)
    assert {frozenset(pair) for each in found for pair in combinations(each, 2)} == after
    figures = lead.get(api(project, "quality/sources/")).json()
    overlap = Counter("".join(sorted({source for source, _ in each})) for each in found)
    assert {row["sources"]: row["entities"] for row in figures["overlap"]} == overlap
    for row in figures["pairs"]:
        own = [row["source_a"], row["source_b"]]
        made, true = (
            {x for x in pairs if sorted(s for s, _ in x) == own} for pairs in (after, four.truth)
        )
        assert row["links"] == len(made)
        assert len(made - true) / len(made) <= row["fmr"]["high"]
    overall = lead.get(api(project, "quality/")).json()["missed_match_rate"]
    parts = [row["missed_match_rate"]["count"] for row in figures["pairs"]]
    assert sum(parts) == pytest.approx(overall["count"])
    assert overall["low"] <= len(four.truth - after) / len(four.truth) <= overall["high"]
    linked = Counter(source for each in found if len(each) > 1 for source, _ in each)
    shown = lead.get(api(project, "overview/")).json()["sources"]
    assert [each["linked"] for each in shown] == [linked[source] for source in "abcd"]

    release = lead.post(api(project, "releases/"), {"name": "First"}, format="json").json()["id"]
    run_jobs()
    assert named_pairs(exported(lead, project, f"releases/{release}/links.csv")) == after
    for address in (f"releases/{release}/report.html", "report.html"):
        report = lead.get(api(project, address)).getvalue().decode()
        assert "Overlap of the sources" in report and "Within <bdi>Admissions" in report


def test_a_verdict_is_about_the_records_of_the_sources_that_it_names(lead, project):
    pairs = [(("c", "7"), ("a", "7")), (("b", "7"), ("d", "7"))]
    table = pd.DataFrame([name(*pair) for pair in pairs]).assign(verdict="non_match")
    assert send_pairs(lead, project, "verdicts/import/", table).json() == {"count": 2}
    assert named_pairs(exported(lead, project, "verdicts.csv")) == {*map(frozenset, pairs)}
    [own] = lead.post(api(project, "verdicts/search/"), {"record": "7", "file": "c"}).json()
    assert (own["source_a"], own["source_b"]) == ("a", "c")
    known = send_pairs(lead, project, "known-pairs/", table, purpose="test")
    assert known.json() == {"count": 2}
    for wrong in (table.drop(columns="source_b"), table.assign(source_a="e")):
        refused = send_pairs(lead, project, "verdicts/import/", wrong)
        assert refused.status_code == 400 and "source_a and source_b" in refused.text


def test_two_sources_refuse_a_pair_whose_sources_are_not_theirs(lead, four):
    project = start_project(lead, *four.tables[:2])
    run_jobs()
    table = pd.DataFrame([name(("b", "1"), ("a", "2"))]).assign(verdict="match")
    assert "source_a is always a" in send_pairs(lead, project, "verdicts/import/", table).text


def test_two_records_of_a_duplicate_free_source_are_never_joined_unnoticed(lead, project):
    one, other, *_ = (x for x in entities(lead, project) if [s for s, _ in x] == ["a", "b"])
    clerk = person("clerk", project)
    set_desk(lead, project, double_share=0)
    task = ask(clerk, project, one[0], other[1])
    assert task["duplicate_free"] == ["a", "b", "d"] and len(task["records"]) == 4
    group(clerk, task, [0] * 4)
    assert frozenset([one[0], other[0]]) not in links(lead, project)
    for _ in range(4):
        if second_look := project.queue.filter(stage="second_look").first():
            group(lead, lease(lead, project), [0] * 4)
            links(lead, project)
    assert not second_look
    assert "same_source" in set(exported(lead, project, "waiting.csv")["cause"])
    assert "no duplicates" in adjudicate(lead, project)["dispute"]["cause"]

    explained = lead.post(f"/projects/{project.pk}/explain/", name(one[0], other[0]), follow=True)
    assert "is taken to have nobody twice" in explained.text
    body = name(one[0], other[0]) | {"verdict": "match", "comment": "Rang them"}
    refused = lead.post(api(project, "overrides/"), body)
    assert refused.status_code == 400 and "Register is taken to have no duplicates" in refused.text


def test_an_override_moves_a_record_to_its_new_partner(lead, project):
    one, other, *_ = (x for x in entities(lead, project) if [s for s, _ in x] == ["b", "d"])
    for pair in (one, (other[1], one[0])):
        body = name(*pair) | {"verdict": "match", "comment": "Rang them"}
        assert lead.post(api(project, "overrides/"), body).status_code < 300
    found = links(lead, project)
    assert frozenset([one[0], other[1]]) in found and frozenset(one) not in found
    assert exported(lead, project, "waiting.csv").empty
    event = Event.objects.filter(what="Overrode a decision").latest("pk")
    assert event.places == [f"b{one[0][1]}", f"d{other[1][1]}"]


def test_a_clerk_searches_every_source_that_may_hold_a_match(lead, four, project):
    whole = next(x for x in entities(lead, project) if [s for s, _ in x] == [*"abcd"])
    clerk = person("clerk", project)
    set_desk(lead, project, allow_search=True, show_contenders=False, double_share=0)
    task = ask(clerk, project, *whole[:2])
    surname = four.tables[3].set_index("id").loc[whole[3][1], "surname"]
    found = call(clerk, task, "search", text=surname).json()
    assert "a" not in found["files"][1:]
    key = found["keys"][[*zip(found["files"], found["ids"], strict=True)].index(whole[3])]
    assert call(clerk, task, "verdict", verdict="match", found=[key]).status_code == 200
    expected = {frozenset(whole[:2]), frozenset([whole[0], whole[3]])}
    assert named_pairs(exported(lead, project, "verdicts.csv")) == expected


def test_the_pages_show_each_record_under_its_own_source(lead, four, project):
    pair = next(x for x in entities(lead, project) if [s for s, _ in x] == ["b", "d"])
    surname = four.tables[3].set_index("id").loc[pair[1][1], "surname"]
    page, typed = f"/projects/{project.pk}/", name(*pair[::-1])
    explained = lead.post(api(project, "explain/"), typed).json()
    assert explained["is_link"] and name(*pair).items() <= explained.items()
    for address, body in (("explain/", typed), ("verdicts/pair/", typed | {"form": "open"})):
        text = lead.post(page + address, body, follow=True).text
        assert '"source"><bdi>Deaths' in text and '"source"><bdi>Register' not in text
        assert "Linked" in text or "are linked" in text
    clusters = lead.post(api(project, "links/search/"), {"text": surname}).json()["clusters"]
    assert pair in [[("abcd"[x["file"]], x["id"]) for x in each["records"]] for each in clusters]
    records = exported(lead, project, "records.csv").set_index(["source", "id"])
    assert len(records) == sum(map(len, four.tables)) and records.loc[pair[1], "surname"] == surname
    assert records.loc[pair[0], "cluster"] == records.loc[pair[1], "cluster"]
    for address in (
        *("", "links/", "sources/overlap/", "subgroups/?column=d:sex", "thresholds/", "model/"),
        *("error-rates/", "verdicts/", "export/", "settings/", "known-pairs/", "trail/?record=d1"),
        *("explain/?row_a=0&row_b=0", "verdicts/pair/?row_a=0&row_b=0&source_a=a&source_b=z"),
    ):
        assert lead.get(page + address, follow=True).status_code == 200, address


def test_what_needs_two_files_says_so(lead, four, project):
    page = f"/projects/{project.pk}/"
    for address in ("analyses/", "experiments/", "settings/method/"):
        assert "in a project of their own" in lead.get(page + address).text
    for address, body in (
        ("analyses/", {"kind": "population"}),
        ("experiments/", {"design": {"methods": ["em"]}}),
    ):
        refused = lead.post(api(project, address), body, format="json")
        assert refused.status_code == 400 and "two files" in refused.text
    truth = pd.DataFrame([name(*pair) for pair in four.truth]).to_csv(index=False)
    body = {
        "truth": ContentFile(truth.encode(), "truth.csv"),
        "design": '{"weights": ["exact-only"]}',
    }
    started = lead.post(api(project, "experiments/"), body).json()["id"]
    run_jobs()
    assert lead.get(api(project, f"experiments/{started}/")).json()["status"] == "done"


def test_a_list_of_datasets_is_checked(lead, four):
    a, b = (str(upload(lead, table).pk) for table in four.tables[:2])
    theirs = str(upload(person("other"), four.tables[2]).pk)
    for given in (
        {},
        {"datasets": []},
        {"datasets": [a, b, a]},
        {"datasets": [a, b, theirs]},
        {"datasets": [a], "dataset_b": b},
    ):
        reply = lead.post("/api/v1/projects/", {"name": "Bad", **given}, format="json")
        assert reply.status_code == 400
    assert not Project.objects.exists()


def test_the_set_up_takes_each_sources_columns_and_duplicates(lead, four):
    tables = [*four.tables[:3], four.tables[3].rename(columns={"id": "ref"})]
    fourth = {"label_e": "Deaths", "id_column_e": "ref"}
    boxes = ("file_a", "file_b", "file_c", "file_e")
    files = [ContentFile(table.to_csv(index=False).encode(), "same.csv") for table in tables]
    lead.post("/projects/new/", dict(zip(boxes, files, strict=True), guided="", **fourth))
    run_jobs()
    project = Project.objects.get()
    assert project.sources[3].label == "Deaths"

    def fields():
        return {
            x.name: x.by_source(4) for x in Spec.from_dict(preview(lead, project)["spec"]).fields
        }

    before = fields()
    at = [*before].index("surname")
    assert [own.columns for own in before["surname"]] == [
        ("surname",),
        ("family_name",),
        ("LASTNAME",),
        ("surname",),
    ]
    step(lead, project, "columns", **{f"field{at}__a0": "", f"field{at}__part_c": "last word"})
    _, b, c, d = before["surname"]
    assert fields() == before | {"surname": (LACKING, b, replace(c, part="last word"), d)}
    step(lead, project, "rules")
    step(lead, project, "comparisons", duplicates_b="True", duplicates_c="False", start="")
    run_jobs()
    spec = Spec.from_toml(lead.get(api(project, "spec.toml")).getvalue())
    assert spec.duplicates == {"a": False, "b": True, "c": False, "d": False}
    assert spec.file(3).id_column == "ref"
    assert not any({source for source, _ in pair} == {"c"} for pair in links(lead, project))


def test_an_archive_carries_every_source(lead, four, project):
    task = lease(lead, project)
    group(lead, task, four.groups(task))
    before = [exported(lead, project, f"{x}.csv") for x in ("links", "verdicts", "audit-verdicts")]
    moved = arrived(lead, packed(lead, project))
    run_jobs()
    assert [source.label for source in moved.sources] == LABELS
    for table, x in zip(before, ("links", "verdicts", "audit-verdicts"), strict=True):
        assert exported(lead, moved, f"{x}.csv").equals(table)
    assert lease(lead, moved)


def test_a_rule_sends_links_of_any_two_sources_to_review(lead, four):
    rule = {
        "name": "Other surname",
        "action": "review",
        "conditions": [{"a": "surname", "test": "differs"}],
    }
    project = create(lead, four, spec={"rules": [rule]})
    surnames = [table.set_index("id").iloc[:, 1] for table in four.tables]
    sent = project.queue.filter(rule="Other surname")
    assert len({(each.source_a, each.source_b) for each in sent}) > 1
    for each in sent:
        one, other = (surnames["abcd".index(source)][key] for source, key in each.name.records)
        assert one and other and one != other


def test_an_audit_answer_that_joins_two_records_of_such_a_source_is_disputed(lead, four):
    project = create(lead, four, spec={"review": {"budget": 0}})
    set_desk(lead, project, double_share=0)
    while task := lease(lead, project):
        own = [(each["file"], each["id"]) for each in task["records"]]
        if rivals := [at for at, each in enumerate(own) if at and each[0] == own[0][0] != "c"]:
            break
        group(lead, task, four.groups(task))
    wrong = frozenset([own[0], own[rivals[0]]])
    group(lead, task, [0 if at == rivals[0] else at for at in range(len(own))])
    assert wrong not in links(lead, project)
    clerk = person("clerk", project)
    assert project.queue.filter(stage="second_look").exists()
    again = lease(clerk, project)
    group(
        clerk,
        again,
        [0 if (x["file"], x["id"]) in wrong else n for n, x in enumerate(again["records"])],
    )
    assert wrong in named_pairs(exported(lead, project, "waiting.csv")) - links(lead, project)
    pairs = lead.get(api(project, "quality/sources/")).json()["pairs"]
    assert {x["source_a"] for x in pairs if x["source_a"] == x["source_b"]} == {"c", own[0][0]}
