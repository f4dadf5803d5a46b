"""A project with one of everything, a second project, and somebody in every role."""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace

from django.core.files.base import ContentFile
from django.db import transaction
from django.urls import get_resolver
from rest_framework.test import APIClient

from linkage_core import Spec, synthetic
from linkage_core.spec import SamplerSpec
from linkweb.accounts.actions.tokens import issue_token
from linkweb.common.values import plain
from linkweb.erasures.orders import Receipt
from linkweb.projects.actions import invite_member, set_member
from linkweb.runs.loading import round_entities
from linkweb.runs.worker_queries import ask
from linkweb.workflow.actions import create_project
from tests.support.marked import marked_files
from tests.support.servers import PASSWORD
from tests.support.team import ask_about, call, set_desk
from tests.support.web import answer, api, person, run_jobs, start_project, upload

ROWS, STORED = 100, 80


@dataclass(frozen=True)
class Upload:
    """A file that can be sent any number of times."""

    content: bytes
    name: str = "sent.csv"

    @classmethod
    def of(cls, table):
        return cls(table.to_csv(index=False).encode())


def send(client, method, url, body=None):
    body = dict(body or {})
    files = {k: ContentFile(v.content, v.name) for k, v in body.items() if isinstance(v, Upload)}
    if method in ("GET", "DELETE"):
        return client.generic(method, url, query_params=body)
    form = "json" if url.startswith("/api/") and not files else "multipart"
    return getattr(client, method.lower())(url, body | files, format=form)


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def routes(patterns=None, prefix=""):
    for entry in patterns or get_resolver().url_patterns:
        route = prefix + str(entry.pattern)
        yield from routes(entry.url_patterns, route) if hasattr(entry, "url_patterns") else [route]


def key_of(route):
    """As the table writes it."""
    route = route.replace("api/v1/", "API/").replace("projects/<uuid:project_id>", "~")
    return re.sub("<.*?>", "*", route)


def url_of(route, world, role="supervisor", **instead):
    """With a real object behind every id. A member is given their own task and token."""
    values = {
        "project_id": world.project.pk,
        "dataset_id": world.project.datasets[0].pk,
        "task_id": world.tasks.get(role, world.tasks["clerk"]),
        "username": "clerk",
        "entity": world.linked["entity"],
        "token_id": world.tokens["clerk" if "people" in route else role],
        **dict(zip(("uidb64", "token"), world.invitation.split("/")[2:4], strict=True)),
    }
    if owner := re.search(r"(\w+)/<uuid:item_id>", route):
        values["item_id"] = world.items[owner[1]]
    return "/" + re.sub(r"<\w+:(\w+)>", lambda name: str((values | instead)[name[1]]), route)


def furnish():
    files, lead = marked_files(ROWS), person("supervisor")
    sampler = SamplerSpec(chains=2, draws=20, burn_in=10, block_field="town")
    project = create_project(
        name="Census",
        datasets=[upload(lead, files.a, "a.csv"), upload(lead, files.b[:STORED], "b.csv")],
        spec=Spec(method="hierarchical-bayes", cardinality="one-to-one", sampler=sampler),
        by=lead.user,
    )
    people = {"anonymous": APIClient(), "outsider": person("outsider"), "admin": person("admin")}
    people |= {role: person(role, project, role) for role in ("clerk", "adjudicator", "reader")}
    people["supervisor"] = lead
    unmarked = synthetic.two_files(STORED, noise=3, seed=1)
    other = start_project(people["outsider"], unmarked.a, unmarked.b)
    set_member(project=other, username="supervisor", role="supervisor")
    run_jobs()

    world = SimpleNamespace(files=files, project=project, other=other, people=people)
    world.pairs = files.truth[files.truth["id_b"].isin(files.b["id"][:STORED])]
    world.pair = world.pairs.iloc[0].to_dict()
    world.spare = upload(lead, files.a[:9])
    _add_accounts(world)
    _add_items(world, lead)
    _add_review(world, lead)
    _add_register(world)
    _add_archives(world, lead)
    for each in (project, other):
        each.refresh_from_db()
    return world


def _add_accounts(world):
    admin = world.people["admin"].user
    admin.is_superuser, admin.creates_projects = True, False
    world.tokens = {"anonymous": 1}
    for role, client in world.people.items():
        if role != "anonymous":
            client.user.set_password(PASSWORD)
            client.user.save()
            client.force_login(client.user)
            issue_token(user=client.user)
            world.tokens[role] = client.user.tokens.get().pk
    _, world.invitation = invite_member(project=world.project, username="newcomer", role="clerk")


def _made(client, url, **body):
    reply = send(client, "POST", url, body)
    assert reply.status_code in (201, 202), reply.json()
    run_jobs()
    return reply.json().get("id")


def _add_items(world, lead):
    project, files = world.project, world.files
    added, repeated = Upload.of(files.b[STORED:]), Upload.of(files.b[:3])
    world.items = {"batches": _made(lead, api(project, "batches/"), file=added, to="b")}
    world.failed_batch = _made(lead, api(project, "batches/"), file=repeated, to="b")
    corrected = {"file": Upload.of(files.b[:2].assign(surname="Okafor")), "mode": "update"}
    world.waiting_batch = _made(lead, api(project, "batches/"), to="b", preview=True, **corrected)
    assert [batch.status for batch in project.batches.all()] == ["waiting", "failed", "added"]
    design, truth = json.dumps({"methods": ["em"]}), Upload.of(files.truth)
    world.items |= {
        "analyses": _made(lead, api(project, "analyses/"), kind="candidates"),
        "releases": _made(
            lead,
            api(project, "releases/"),
            name="First",
            columns=["a.sex", "a.surname", "b.address"],
        ),
        "experiments": _made(lead, api(project, "experiments/"), design=design, truth=truth),
    }
    lead.get(api(project, "setup/"))
    lead.get(f"/projects/{project.pk}/search/")
    run_jobs()


def _add_review(world, lead):
    project, pairs = world.project, world.pairs
    set_desk(lead, project, allow_search=True, masked_columns=["address"])
    known = Upload.of(pairs[10:12].assign(verdict="match"))
    _made(lead, api(project, "known-pairs/"), file=known, purpose="practice")
    clerk = world.people["clerk"]
    task = ask_about(clerk, project, *pairs.iloc[0])
    call(clerk, task, "reveal", name="address")
    answer(clerk, task, "unsure")
    run_jobs()
    roles = ("clerk", "adjudicator", "supervisor")
    world.tasks = {
        role: ask_about(world.people[role], project, *pairs.iloc[at])["id"]
        for at, role in enumerate(roles, 1)
    }
    project.tasks.update(expires_at="2100-01-01T00:00Z")
    question = {"table": "records", "suffix": "csv"}
    world.items["answers"] = ask(round_=project.rounds.last(), kind="export", question=question).pk
    world.items["exports"] = world.items["answers"]
    run_jobs("export")


def _add_register(world):
    table = round_entities(world.project.rounds.last()).table()
    is_linked = table["entity"].duplicated(keep=False)
    world.linked = table[is_linked].iloc[0]
    world.singles = table[~is_linked].groupby("source")["entity"].first().tolist()
    # Without a job it counts as failed, and so can be tried again.
    failed = world.project.erasures.create(source="a", receipt=plain(Receipt()))
    world.items["erasures"] = failed.pk


def _add_archives(world, lead):
    _made(lead, api(world.project, "archive/"))
    world.archive = Upload(lead.get(api(world.project, "archive/file/")).getvalue(), "census.zip")
    sent = send(lead, "POST", "/api/v1/imports/", {"file": world.archive}).json()
    world.items["imports"] = world.items["import"] = sent["id"]
