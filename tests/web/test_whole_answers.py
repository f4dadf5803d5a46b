"""An answer is about all the records on the screen, and either holds or is seen to wait."""

from collections import Counter
from itertools import combinations

import pytest

from linkage_core import synthetic
from linkweb.jobs import watching
from linkweb.jobs.models import Job
from linkweb.review.queries.lookups import locate
from tests.support.team import (
    adjudicate,
    ask_about,
    call,
    exported,
    group,
    links,
    override,
    queue_audit,
    set_desk,
    shown,
    waiting,
)
from tests.support.web import answer, api, ids, lease, pair_table, person, run_jobs, start_project


@pytest.fixture
def clustered(lead):
    """A deduplication, and the ids of a cluster of four identical records."""
    table = synthetic.one_file(150)[0]
    complete = table[(table != "").all(axis=1)].head(1)
    copies = complete.assign(given_name="Quirina", surname="Oxenholme", birth_date="1931-07-23")
    members = [f"Q{n}" for n in range(4)]
    for key in members:
        table.loc[len(table)] = copies.assign(id=key).iloc[0]
    project = start_project(lead, table)
    run_jobs()
    set_desk(lead, project, double_share=0)
    return project, members


def queue(project, pairs, purpose="review"):
    project.refresh_from_db()
    project.ending = ""
    project.save()
    project.queue.all().delete()
    for rank, pair in enumerate(locate(project, pair_table(pairs)).to_dict("records")):
        project.queue.create(rank=rank, purpose=purpose, **pair)


def page_of(lead, project, pair):
    opened = {"form": "open", "id_a": pair[0], "id_b": pair[1]}
    return lead.post(f"/projects/{project.pk}/verdicts/pair/", opened, follow=True).text


def test_a_clerk_does_not_confirm_their_own_verdicts_in_passing(clustered, lead):
    project, members = clustered
    group(lead, ask_about(lead, project, *members[:2]), [0] * 4)
    group(lead, ask_about(lead, project, *members[2:]), [0] * 4)
    given = Counter(project.verdicts.values_list("id_a", "id_b"))
    given.pop(tuple(members[2:]))
    assert set(given.values()) == {1}


def test_all_the_same_is_stored_for_every_record(clustered, lead):
    project, members = clustered
    group(lead, ask_about(lead, project, *members[:2]), [0] * 4)
    verdicts = exported(lead, project, "verdicts.csv")
    assert {*verdicts["id_a"], *verdicts["id_b"]} == set(members)
    assert verdicts["verdict"].tolist() == ["match"] * 3


def test_a_plain_verdict_is_one_row_and_leaves_the_other_pairs_to_ask(clustered, lead):
    project, members = clustered
    queue(project, [members[:2], members[2:]])
    answer(lead, lease(lead, project), "match")
    assert project.verdicts.count() == 1
    assert list(ids(lease(lead, project))) == members[2:]


@pytest.mark.parametrize("verdict", ["match", "unsure"])
def test_a_cluster_goes_to_one_clerk_once(clustered, lead, verdict):
    project, members = clustered
    other = person("other", project)
    queue(project, list(combinations(members, 2)))
    task = lease(lead, project)
    assert lease(other, project) is None
    assert lead.post(api(project, "next/"), {"holding": [task["id"]]}).status_code == 204
    call(lead, task, "verdict", verdict=verdict, groups=[0] * 4)
    assert lease(other, project) is None and lease(lead, project) is None
    stored = Counter(project.verdicts.values_list("purpose", "answer"))
    assert stored == {("review", verdict): 6}


@pytest.mark.parametrize("first", ["review", "audit"])
def test_review_and_the_audit_take_turns_at_a_cluster_and_neither_drops_it(clustered, lead, first):
    project, members = clustered
    other, second = person("other", project), {"review": "audit", "audit": "review"}[first]
    task = ask_about(lead, project, *members[:2], purpose=first)
    [pair] = locate(project, pair_table([members[2:]])).to_dict("records")
    project.queue.create(rank=1, purpose=second, **pair)
    assert lease(other, project) is None
    group(lead, task, [0] * len(shown(task)))
    group(other, task := lease(other, project), [0] * len(shown(task)))
    given = set(project.verdicts.values_list("by__username", "purpose"))
    assert given == {("lead", first), ("other", second)}


@pytest.mark.parametrize("action", ["skip", "verdict"])
def test_a_screen_that_a_clerk_has_seen_comes_back_to_them_last(clustered, lead, action):
    project, members = clustered
    task = ask_about(lead, project, *members[:2])
    call(lead, task, action, verdict="match", groups=[0] * 4)
    judged = set(project.verdicts.values_list("id_a", "id_b"))
    inside = next(pair for pair in combinations(members, 2) if pair not in {*judged, ids(task)})
    elsewhere = next(pair for pair in links(lead, project) if pair[0] not in members)
    queue(project, [inside, elsewhere], "audit")
    assert ids(lease(lead, project)) == elsewhere


def test_a_split_waits_in_sight_for_one_second_look_even_after_review(clustered, lead):
    project, members = clustered
    clerk, other = person("clerk", project), person("other", project)
    task = ask_about(clerk, project, *members[:2])
    group(clerk, task, [members.index(key) // 2 for key in shown(task)])
    lead.post(api(project, "stop/"))
    [(pair, waits_for)] = waiting(lead, project).items()
    assert waits_for == "second_look" and pair in links(lead, project)
    assert "Waiting for a second look" in page_of(lead, project, pair)
    for page in ("", "export/", "verdicts/", "verdicts/waiting/"):
        assert "Waiting for a second look" in lead.get(f"/projects/{project.pk}/{page}").text

    elsewhere = [link for link in links(lead, project) if link[0] not in members][:5]
    queue_audit(project=project, pairs=pair_table(elsewhere))
    set_desk(lead, project, audit_share=0.9)
    again = lease(other, project)
    assert sorted(shown(again)) == members
    group(other, again, [members.index(key) // 2 for key in shown(again)])
    within = {link for link in links(lead, project) if link[0] in members}
    assert within == {("Q0", "Q1"), ("Q2", "Q3")} and not waiting(lead, project)


def test_overrides_that_contradict_each_other_wait_for_a_supervisor(clustered, lead):
    project, (a, b, c, _) = clustered
    for pair, verdict in (((a, b), "match"), ((b, c), "match"), ((a, c), "non_match")):
        override(lead, project, pair, verdict)
    assert list(waiting(lead, project).values()) == ["supervisor"]
    group(lead, adjudicate(lead, project), [0] * len(project.tasks.get().records))
    assert (a, c) in links(lead, project) and not waiting(lead, project)


@pytest.mark.parametrize("cause", ["unsure", "one_to_one"])
def test_an_adjudicators_unsure_leaves_the_dispute_to_a_supervisor(
    project, clerk, lead, files, cause
):
    judge, id_a = person("judge", project, "adjudicator"), files.a["id"].iloc[0]
    for id_b in files.b["id"].head(1 if cause == "unsure" else 2):
        task = ask_about(clerk, project, id_a, id_b)
        answer(clerk, task, "unsure" if cause == "unsure" else "match")
    disputed = waiting(lead, project)
    while task := adjudicate(judge, project):
        answer(judge, task, "unsure")
    listed = lead.get(api(project, "disputes/")).json()["results"]
    assert [(row["cause"], row["waits_for"]) for row in listed] == [(cause, "supervisor")] * len(
        disputed
    )
    assert waiting(lead, project) == dict.fromkeys(disputed, "supervisor")
    while task := adjudicate(lead, project):
        answer(lead, task, "non_match")
    assert not waiting(lead, project)


def test_a_restored_verdict_keeps_its_time_and_yields_to_the_clerks_later_one(
    project, clerk, lead, files
):
    first, second = files.truth.head(2).itertuples(index=False, name=None)
    for pair in (first, second):
        answer(clerk, ask_about(clerk, project, *pair), "match")
    history = clerk.get(api(project, "history/")).json()
    lead.post(api(project, "clerks/clerk/withdrawal/"), {"comment": "Guessed"})
    answer(clerk, ask_about(clerk, project, *first), "non_match")
    lead.delete(api(project, "clerks/clerk/withdrawal/"))
    standing = exported(lead, project, "verdicts.csv")[["id_a", "id_b", "verdict"]]
    assert standing.to_numpy().tolist() == [[*second, "match"], [*first, "non_match"]]
    assert clerk.get(api(project, "history/")).json()[1:] == history[:1]
    assert "Restoration" in page_of(lead, project, second)


def test_a_skipped_task_can_be_answered_after_its_pair_came_back(project, clerk, files):
    call(clerk, skipped := ask_about(clerk, project, *files.truth.iloc[0]), "skip")
    assert ids(lease(clerk, project)) == ids(skipped)
    assert answer(clerk, skipped, "match").status_code == 200
    assert lease(clerk, project) is None


@pytest.mark.parametrize("name", ["links.csv", "records.csv"])
def test_an_export_holds_the_verdicts_given_before_it(project, clerk, lead, files, name):
    pair = next(iter(links(lead, project)))
    override(lead, project, pair, "non_match")
    table = exported(lead, project, name)
    assert pair not in zip(table["id_a"], table["id_b"], strict=True)

    # One verdict is too few for a refit of its own.
    answer(clerk, ask_about(clerk, project, *files.truth.iloc[-1]), "match")
    assert "came after this round" not in lead.get(api(project, "report.html")).getvalue().decode()
    assert project.rounds.last().last_verdict == project.verdicts.last().pk


def test_an_export_says_where_to_wait_for_a_slow_refit_and_fails_with_it(
    project, clerk, lead, monkeypatch
):
    monkeypatch.setattr(watching, "await_end", lambda *_: None)
    monkeypatch.setattr("linkweb.exports.api.API_SECONDS", 0)
    monkeypatch.setattr("linkweb.runs.replies.PAGE_SECONDS", 0)
    answer(clerk, lease(clerk, project), "match")
    assert lead.get(api(project, "links.csv?up_to=0")).status_code == 200
    address = lead.get(api(project, "links.csv"))["Location"]
    page = lead.get(f"/projects/{project.pk}/export/?file=links.csv")["Location"]
    assert "data-waiting" in lead.get(page).text

    Job.objects.filter(state="queued").update(state="failed", error="Out of memory")
    assert lead.get(address).status_code == 503
    assert "Out of memory" in lead.get(page).text
    assert lead.get(api(project, "links.csv")).status_code == 303
    run_jobs()
    answer(clerk, lease(clerk, project), "match")
    assert lead.get(address).status_code == 200
    assert "links.csv is ready" in lead.get(page).text
