"""Many simulated clerks on a real server."""

import json
import time

from tests.support.servers import Client

MAKE_TOKENS = """
from linkweb.accounts.actions.people import add_user
from linkweb.accounts.actions.tokens import issue_token
print(*(issue_token(user=add_user(username=name, password=None)) for name in {names}))
"""


def hire(site, lead, project, count, prefix="crowd"):
    names = [f"{prefix}{n}" for n in range(count)]
    script = MAKE_TOKENS.format(names=json.dumps(names))
    tokens = site.call("shell", "-v0", "-c", script).split()
    for name in names:
        lead.post(f"{project}members/", json={"username": name, "role": "clerk"})
    return [
        Clerk(name, Client(site.url, t), project) for name, t in zip(names, tokens, strict=True)
    ]


class Clerk:
    """Makes the calls that the desk's page makes, with one task loaded ahead."""

    def __init__(self, name, client, project):
        self.name, self.client, self.project = name, client, project
        self.client.trust_env = False
        self.hand, self.seconds = [], []

    def _post(self, path, body):
        started = time.perf_counter()
        reply = self.client.post(path, json=body)
        self.seconds.append(time.perf_counter() - started)
        return reply

    def fill_hand(self):
        while len(self.hand) < 2:
            holding = [task["id"] for task in self.hand]
            reply = self._post(f"{self.project}next/", {"holding": holding})
            if reply.status_code == 204:
                break
            self.hand.append(reply.json())
        return bool(self.hand)

    def answer(self, truth, sends=1):
        """Returns the pair and the verdict. `truth` holds frozensets of two ids."""
        task = self.hand.pop(0)
        pair = task["record_a"]["id"], task["record_b"]["id"]
        verdict = "match" if frozenset(pair) in truth else "non_match"
        body = {"verdict": verdict, "holding": [held["id"] for held in self.hand]}
        for _ in range(sends):
            reply = self._post(f"tasks/{task['id']}/verdict/", body)
        self.hand += filter(None, [reply.json()["next"]])
        return (*pair, verdict)
