"""Random work by several clerks, against a model that only remembers what each of them said."""

import random
from dataclasses import dataclass
from itertools import combinations

import pandas as pd
import pytest

from linkage_core import synthetic
from tests.support.scoring import pair_set
from tests.support.team import call, exported, override, set_desk, shown
from tests.support.web import api, person, run_jobs, start_project

STEPS = 70


@dataclass
class Said:
    by: str
    task: dict
    groups: list | None
    """None for unsure."""
    is_withdrawn: bool = False

    def pairs(self):
        """Whether each two records on the screen were called the same."""
        ids = shown(self.task)
        return {
            frozenset((ids[i], ids[j])): self.groups[i] == self.groups[j]
            for i, j in combinations(range(len(ids)), 2)
            if self.groups and (i == 0 or self.task["layout"] == "cluster")
        }


class Office:
    def __init__(self, lead, project, truth, seed):
        self.lead, self.project, self.truth = lead, project, pair_set(truth)
        self.random = random.Random(seed)
        self.clerks = {name: person(name, project, "adjudicator") for name in ("c1", "c2", "c3")}
        self.hands = {name: [] for name in self.clerks}
        self.said = {}

    def step(self):
        moves = {self.answer: 14, self.adjudicate: 2, self.undo: 2, self.skip: 1, self.refit: 2}
        moves |= {self.withdraw: 0.5, self.restore: 1, self.override: 0.5}
        [move] = self.random.choices([*moves], [*moves.values()])
        move(self.random.choice([*self.clerks]))
        held = [key for hand in self.hands.values() for task in hand for key in shown(task)]
        assert len(held) == len(set(held)), "A record is on two screens"

    def take(self, name):
        """As the desk does, with one more task loaded ahead."""
        hand = self.hands[name]
        for _ in range(2 - len(hand)):
            holding = {"holding": [task["id"] for task in hand]}
            reply = self.clerks[name].post(api(self.project, "next/"), holding, format="json")
            hand += [reply.json()] if reply.status_code == 200 else []
        return hand.pop(0) if hand else None

    def judge(self, task):
        """Mostly as the truth has it."""
        ids, luck = shown(task), self.random.random()
        if luck < 0.1:
            return None
        if task["layout"] == "cluster":
            same = [[a == b or frozenset((a, b)) in self.truth for a in ids] for b in ids]
            right = [row.index(True) for row in same]
            return [self.random.randrange(2) for _ in ids] if luck < 0.3 else right
        right = next((n for n, b in enumerate(ids) if frozenset((ids[0], b)) in self.truth), 0)
        chosen = self.random.randrange(len(ids)) if luck < 0.3 else right
        return [0 if at == chosen else at for at in range(len(ids))]

    def send(self, name, task, action):
        groups = self.judge(task)
        body = {"verdict": "unsure", "groups": [*range(len(task["records"]))]}
        if groups:
            is_match = groups[0] == groups[task["partner"]]
            body = {"verdict": "match" if is_match else "non_match", "groups": groups}
        assert call(self.clerks[name], task, action, **body).status_code == 200
        self.said[task["id"]] = Said(name, task, groups)

    def answer(self, name):
        if task := self.take(name):
            self.send(name, task, "verdict")

    def adjudicate(self, name):
        reply = self.clerks[name].post(api(self.project, "next/"), {"mode": "adjudication"})
        if reply.status_code == 200:
            self.send(name, reply.json(), "verdict")

    def undo(self, name):
        if recent := self.clerks[name].get(api(self.project, "history/")).json():
            self.send(name, self.said[self.random.choice(recent[:3])["id"]].task, "revision")

    def skip(self, name):
        if task := self.take(name):
            call(self.clerks[name], task, "skip")

    def refit(self, _name):
        run_jobs()

    def withdraw(self, name):
        self.lead.post(api(self.project, f"clerks/{name}/withdrawal/"), {"comment": "Guessed"})
        for said in self.said.values():
            said.is_withdrawn |= said.by == name

    def restore(self, name):
        self.lead.delete(api(self.project, f"clerks/{name}/withdrawal/"))
        for said in self.said.values():
            said.is_withdrawn &= said.by != name

    def override(self, _name):
        if self.said:
            task = self.random.choice([*self.said.values()]).task
            pair = task["record_a"]["id"], task["record_b"]["id"]
            override(self.lead, self.project, pair, self.random.choice(["match", "non_match"]))

    def check(self):
        """Returns how many pairs the export was seen to agree on."""
        links, waiting, verdicts = (
            exported(self.lead, self.project, f"{name}.csv")
            for name in ("links", "waiting", "verdicts")
        )
        links, waiting = pair_set(links), pair_set(waiting)
        rows = [
            (frozenset((v.id_a, v.id_b)), v.verdict, v.final.lower() == "true")
            for v in verdicts.itertuples()
        ]
        last_words = {pair: verdict for pair, verdict, is_final in rows if is_final}
        for pair, verdict, _ in rows:
            verdict = last_words.get(pair, verdict)
            assert pair in waiting or verdict == "unsure" or (pair in links) == (verdict == "match")

        # An answer holds for every pair on its screen, unless somebody said otherwise about them.
        standing = [said for said in self.said.values() if not said.is_withdrawn]
        overridden = pair_set(
            pd.DataFrame(
                self.project.verdicts.filter(source="override").values("id_a", "id_b"),
                columns=["id_a", "id_b"],
            )
        )
        agreed = 0
        for said in standing:
            pairs, records = said.pairs(), set(shown(said.task))
            is_contradicted = any(
                pairs.get(pair, is_same) != is_same
                for other in standing
                for pair, is_same in other.pairs().items()
            )
            if not is_contradicted and not any(pair & records for pair in waiting | overridden):
                assert {pair: pair in links for pair in pairs} == pairs
                agreed += len(pairs)
        return agreed


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["two files", "one file"])
def test_the_export_agrees_with_every_answer_or_names_it_as_waiting(lead, kind, seed):
    if kind == "one file":
        table, truth = synthetic.one_file(120, noise=3.5, seed=seed)
        tables = [table]
    else:
        files = synthetic.two_files(120, noise=3.5, seed=seed)
        twins = files.b.head(15).assign(id=lambda table: table["id"] + "-twin")
        tables, truth = [files.a, pd.concat([files.b, twins])], files.truth
    project = start_project(lead, *tables, batch_size=8, min_verdicts=1_000)
    project.spec |= {"cardinality": "one-to-one"} if kind == "two files" else {}
    project.save()
    run_jobs()
    set_desk(lead, project, double_share=0.3)
    office, agreed = Office(lead, project, truth, seed), 0
    for step in range(1, STEPS + 1):
        office.step()
        if step == STEPS - 15:
            lead.post(api(project, "stop/"))
        if step % 14 == 0:
            agreed += office.check()
    assert agreed > 20
