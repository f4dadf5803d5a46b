"""How fast the supervisor's pages open on a large project.

    python -m benchmarks.dashboard [--people 30000] [--rounds 3]

Each page is timed in Chromium, from the click to the load event. The overview is opened once
after every refit, when none of its charts has been drawn before.
"""

import argparse
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from linkage_core import synthetic
from tests.support.browsing import log_in
from tests.support.scoring import pair_set
from tests.support.servers import Client, Installation, program, wait_for

SPEC = {"passes": [{"keys": ["given_name", "surname", "birth_date"], "neighbours": 35}]}
"""Enough neighbours for over a million pairs."""
PAGES = ["error-rates/", "thresholds/", "model/", "links/", "subgroups/?column=a:sex"]


def open_page(page: Page, url: str, label: str) -> None:
    start = time.perf_counter()
    reply = page.goto(url)
    assert reply and reply.ok
    print(f"{label:28} {time.perf_counter() - start:.2f} s", flush=True)


def review_a_round(api: Client, path: str, truth: set[frozenset[str]]) -> None:
    before = api.get(path).json()["round"]
    for _ in range(20):
        task = api.post(f"{path}next/").json()
        is_match = frozenset((task["record_a"]["id"], task["record_b"]["id"])) in truth
        api.post(
            f"tasks/{task['id']}/verdict/", json={"verdict": "match" if is_match else "non_match"}
        )
    wait_for(lambda: api.get(path).json()["round"] > before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=30_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    files = synthetic.two_files(options.people)
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        site = Installation(Path(home))
        with site.serving():
            site.add_user("lead")
            api = site.client("script")
            path = api.create_project(files.a, files.b, spec=SPEC)
            api.post(f"{path}members/", json={"username": "lead", "role": "supervisor"})
            browser = playwright.chromium.launch(executable_path=program("chromium"))
            page = log_in(browser.new_page(), site.url, "lead")
            for number in range(1, options.rounds + 1):
                review_a_round(api, path, pair_set(files.truth))
                open_page(page, f"{site.url}/{path}", f"overview, round {number}")
                size = page.get_by_text("pairs compared").inner_text()
                page.goto("about:blank")
            for name in PAGES:
                open_page(page, f"{site.url}/{path}{name}", name)
            print(size)


if __name__ == "__main__":
    main()
