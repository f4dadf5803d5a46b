"""How fast the desk is while a whole team works.

    python -m benchmarks.desk [--clerks 50] [--seconds 60] [--people 20000] [--embedded]

Simulated clerks each answer every two seconds while the model refits, on PostgreSQL and Redis
unless --embedded. One more clerk works in Chromium, from key press to the next task painted.
The load comes from this machine too, so it takes its share of the processors.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from linkage_core import synthetic
from tests.support.crowd import Clerk, hire
from tests.support.desk import accept_invitation, answer_shown, look
from tests.support.scoring import pair_set
from tests.support.servers import Installation, postgres, program, redis, wait_for

PACE = 2.0
STOPWATCH = """() => {
  window.waits = [];
  const desk = document.getElementById("desk");
  addEventListener("keydown", ({ timeStamp }) => {
    const before = desk.dataset.task;
    const frame = () => ["", before].includes(desk.dataset.task)
      ? requestAnimationFrame(frame)
      : setTimeout(() => waits.push((performance.now() - timeStamp) / 1000));
    requestAnimationFrame(frame);
  }, { capture: true });
}"""


@contextmanager
def installation(embedded: bool) -> Iterator[Installation]:
    with tempfile.TemporaryDirectory() as home:
        if embedded:
            yield Installation(Path(home))
            return
        with postgres() as database, redis() as broker:
            yield Installation(Path(home), DATABASE_URL=database, CELERY_BROKER_URL=broker)


def work(clerk: Clerk, truth: set[frozenset[str]], until: float) -> None:
    due = time.monotonic() + random.uniform(0, PACE)
    while due < until:
        time.sleep(max(due - time.monotonic(), 0))
        if clerk.hand:
            clerk.answer(truth)
        clerk.fill_hand()
        due += PACE


def report(name: str, seconds: list[float]) -> None:
    median, high, worst = np.percentile(seconds, [50, 95, 100]) * 1000
    print(f"{name:<14}{len(seconds):>7}{median:>10.0f}{high:>10.0f}{worst:>10.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clerks", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--people", type=int, default=20_000)
    parser.add_argument("--embedded", action="store_true")
    options = parser.parse_args()
    files = synthetic.two_files(options.people, noise=3)
    truth = pair_set(files.truth)
    with installation(options.embedded) as site, site.serving(), sync_playwright() as playwright:
        lead = site.client("lead")
        project = lead.create_project(files.a, files.b)
        clerks = hire(site, lead, project, options.clerks)
        member = {"username": "watched", "role": "clerk", "create_account": True}
        invitation = lead.post(f"{project}members/", json=member).json()["invitation"]
        lead.patch(f"{project}rules/", json={"min_verdicts": 10**6})
        wait_for(lambda: lead.get(project).json()["round"] > 0)
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = accept_invitation(browser.new_page(), invitation)
        page.get_by_role("link", name="Review pairs").click()
        look(page)
        page.evaluate(STOPWATCH)
        for clerk in clerks:
            clerk.fill_hand()
            clerk.seconds.clear()

        until = time.monotonic() + options.seconds
        with ThreadPoolExecutor(options.clerks) as pool:
            shifts = [pool.submit(work, clerk, truth, until) for clerk in clerks]
            while time.monotonic() < until:
                answer_shown(page, truth)
                page.wait_for_timeout(PACE * 1000 - 400)
            for shift in shifts:
                shift.result()

        print(f"{'':<14}{'count':>7}{'median ms':>10}{'95% ms':>10}{'worst ms':>10}")
        report("key to screen", page.evaluate("waits"))
        report("server", [seconds for clerk in clerks for seconds in clerk.seconds])
        print(f"{lead.get(project).json()['round'] - 1} refits")


if __name__ == "__main__":
    main()
