import io
import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import yaml

from linkage_core import synthetic
from tests.support.crowd import hire
from tests.support.scoring import f1, pair_set
from tests.support.servers import Installation, postgres, redis, running, wait_for

COMPOSE = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())

# Pairs leased while another clerk held them, and pairs asked again before any refit wanted it.
DOUBLED = """
from itertools import pairwise
from operator import attrgetter
from linkweb.projects.models import Project
project = Project.objects.get(created_by__username="rest-lead")
key = attrgetter("purpose", "id_a", "id_b")
tasks = project.tasks.order_by("purpose", "id_a", "id_b", "leased_at")
again = [(a, b) for a, b in pairwise(tasks) if key(a) == key(b)]
print(sum(not a.verdict or a.verdict.created_at > b.leased_at for a, b in again))
print(sum(
    not project.rounds.filter(last_verdict__gte=a.verdict_id, created_at__lt=b.leased_at).exists()
    for a, b in again if b.verdict and b.verdict.source != "double"
))
"""


@pytest.fixture
def composed(tmp_path):
    """The compose file's own commands, on real PostgreSQL and Redis."""
    web, worker = (COMPOSE["services"][name]["command"][1:] for name in ("web", "worker"))
    web[web.index("--host") + 1] = "127.0.0.1"
    worker[worker.index("--heartbeat-file") + 1] = heartbeat = tmp_path / "heartbeat"
    with postgres() as database, redis() as broker:
        site = Installation(tmp_path, DATABASE_URL=database, CELERY_BROKER_URL=broker)
        with site.serving(*web), running([site.command, *worker], **site.options):
            wait_for(heartbeat.exists)
            yield site


@pytest.mark.parametrize(("installation", "count", "each"), [("site", 4, 15), ("composed", 50, 6)])
def test_clerks_at_once_improve_the_links_and_lose_and_double_nothing(
    installation, count, each, request
):
    site = request.getfixturevalue(installation)
    files = synthetic.two_files(2000, noise=3)
    truth, lead = pair_set(files.truth), site.client("rest-lead")
    project = lead.create_project(files.a, files.b, spec={"review": {"min_verdicts": 1000}})
    lead.patch(f"{project}desk/", json={"double_share": 0.1})
    clerks = hire(site, lead, project, count)

    def score():
        return f1(pd.read_csv(io.StringIO(lead.get(f"{project}links.csv").text)), files.truth)

    def rounds():
        return lead.get(project).json()["round"]

    def work(clerk):
        return [
            (clerk.name, *clerk.answer(truth, sends=2))
            for _ in range(each // 3)
            if wait_for(clerk.fill_hand)
        ]

    before, given = score(), []
    with ThreadPoolExecutor(count) as pool:
        for shift in range(3):
            given += [answer for answers in pool.map(work, clerks) for answer in answers]
            wait_for(lambda least=shift: rounds() > least)

    pages = range(1, math.ceil(count * each / 100) + 1)
    replies = [lead.get(f"{project}verdicts/?page={page}").json() for page in pages]
    stored = pd.DataFrame([row for reply in replies for row in reply["results"]])
    assert replies[0]["count"] == len(given) == count * each
    assert sorted(map(tuple, stored[["by", "id_a", "id_b", "verdict"]].to_numpy())) == sorted(given)
    # A pair comes twice only by design: for double review, or when the model doubts its verdict.
    assert not stored[stored["source"] == "double"].duplicated(["id_a", "id_b"]).any()
    assert site.call("shell", "-v0", "-c", DOUBLED).split() == ["0", "0"]
    assert score() > before


def test_compose_checks_every_service_and_has_no_default_password():
    assert set(COMPOSE["services"]) == {"web", "worker", "postgres", "redis"}
    assert all("healthcheck" in s and "volumes" in s for s in COMPOSE["services"].values())
    text = yaml.dump(COMPOSE)
    assert text.count("_PASSWORD:?") == text.count("${POSTGRES") + text.count("${REDIS") > 0
