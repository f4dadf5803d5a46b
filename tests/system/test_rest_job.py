import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import yaml

from linkage_core import synthetic
from tests.support.scoring import f1, pair_set
from tests.support.servers import Installation, postgres, redis, running, wait_for

COMPOSE = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())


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


@pytest.mark.parametrize("installation", ["site", "composed"])
def test_four_clerks_at_once_improve_the_links_and_share_no_pair(installation, request):
    site = request.getfixturevalue(installation)
    files = synthetic.two_files(2000, noise=3)
    truth, lead = pair_set(files.truth), site.client("rest-lead")
    project = lead.create_project(files.a, files.b)
    clerks = [site.client(f"rest-clerk{n}") for n in range(4)]
    for n in range(4):
        lead.post(f"{project}members/", json={"username": f"rest-clerk{n}", "role": "clerk"})

    def score():
        return f1(pd.read_csv(io.StringIO(lead.get(f"{project}links.csv").text)), files.truth)

    def work(clerk):
        pairs = []
        for _ in range(15):
            task = wait_for(
                lambda: (reply := clerk.post(f"{project}next/")).content and reply.json()
            )
            pairs.append(frozenset((task["record_a"]["id"], task["record_b"]["id"])))
            verdict = {"verdict": "match" if pairs[-1] in truth else "non_match"}
            for _retry in range(2):
                clerk.post(f"tasks/{task['id']}/verdict/", json=verdict)
        return pairs

    before = score()
    with ThreadPoolExecutor(4) as pool:
        pairs = [pair for shift in pool.map(work, clerks) for pair in shift]
    assert len(set(pairs)) == lead.get(f"{project}verdicts/").json()["count"] == 60
    lead.post(f"{project}stop/")
    wait_for(lambda: lead.get(f"{project}rounds/").json()[-1]["verdicts"] > 40)
    assert score() > before


def test_compose_checks_every_service_and_has_no_default_password():
    assert set(COMPOSE["services"]) == {"web", "worker", "postgres", "redis"}
    assert all("healthcheck" in s and "volumes" in s for s in COMPOSE["services"].values())
    text = yaml.dump(COMPOSE)
    assert text.count("_PASSWORD:?") == text.count("${POSTGRES") + text.count("${REDIS") > 0
