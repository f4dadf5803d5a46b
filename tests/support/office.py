"""A project under review on a rig, with a tally of the verdicts that the server acknowledged."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pandas as pd
import requests

from tests.support.scoring import pair_set
from tests.support.servers import wait_for

NO_REFIT_BY_ITSELF = {"review": {"batch_size": 500, "min_verdicts": 1000}}


class Office:
    def __init__(self, rig, people):
        self.rig, self.truth, self.lead = rig, pair_set(people.truth), rig.site.client("chief")
        self.project = self.lead.create_project(people.a, people.b, spec=NO_REFIT_BY_ITSELF)
        self.acknowledged = []

    def attempt(self, method, path, **options):
        """Whatever the answer is."""
        url, headers = self.lead.base + path, self.lead.headers
        return requests.request(method, url, headers=headers, timeout=90, **options)

    def result(self):
        """The latest round as it is: no refit is asked for, or waited for."""
        links = self.lead.get(f"{self.project}links.csv?up_to=0").text
        return self.lead.get(self.project).json()["round"], links

    def links(self):
        return [*pd.read_csv(io.StringIO(self.result()[1]))[["id_a", "id_b"]].itertuples(False)]

    def unlink(self):
        """A supervisor's verdict against a link, which starts a refit. Returns the pair."""
        judged = {verdict[:2] for verdict in self.acknowledged}
        pair = next(link for link in reversed(self.links()) if link not in judged)
        verdict = pair._asdict() | {"verdict": "non_match", "comment": "Twins"}
        self.lead.post(f"{self.project}overrides/", json=verdict)
        self.acknowledged.append((*pair, "non_match"))
        return pair

    def judge(self):
        """One pair, if the server is able to."""
        with suppress(requests.RequestException):
            if (leased := self.attempt("POST", f"{self.project}next/")).status_code == 200:
                task = leased.json()
                pair = task["record_a"]["id"], task["record_b"]["id"]
                verdict = "match" if frozenset(pair) in self.truth else "non_match"
                if self.attempt("POST", f"tasks/{task['id']}/verdict/", json={"verdict": verdict}):
                    self.acknowledged.append((*pair, verdict))

    @contextmanager
    def clerks_at_work(self):
        """Verdicts are acknowledged before the block and after it, and are sent all through it."""
        stopped = threading.Event()

        def work():
            while not stopped.wait(0.1):
                self.judge()

        def some_more():
            before = len(self.acknowledged)
            wait_for(lambda: len(self.acknowledged) >= before + 3)

        with ThreadPoolExecutor(1) as pool:
            working = pool.submit(work)
            try:
                some_more()
                yield
                some_more()
            finally:
                stopped.set()
        working.result()

    def check(self, *, without):
        """With nobody's help the refit is made, and no verdict is lost or doubled."""
        self.rig.settle()
        assert without not in self.links()
        stored = self.rig.sql("SELECT id_a, id_b, answer FROM verdicts_verdict")
        assert set(self.acknowledged) <= set(stored)
        assert all(
            stored.count(each) == self.acknowledged.count(each) for each in self.acknowledged
        )
