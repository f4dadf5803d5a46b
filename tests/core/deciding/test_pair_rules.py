"""Random rules on random small files, held against plain Python."""

import random
from dataclasses import replace
from datetime import date, timedelta
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from linkage_core import Run, Spec, read_dataset
from linkage_core.base.arrays import pair_keys, split_keys
from linkage_core.comparing.evidence import Evidence, UnblockedSample
from linkage_core.deciding.tally import count_verdicts
from linkage_core.models.protocol import Fitted, Scores
from linkage_core.planning.rulebook import read_rules
from linkage_core.reading.record_index import RecordIndex
from linkage_core.reading.sources import Sources
from linkage_core.spec import ConditionSpec, ReviewRules, RuleSpec

NONE = np.zeros(0, np.int64)
KINDS = {"key": "identifier", "alt": "identifier", "start": "date", "end": "date", "size": "number"}
SHAPES = [
    ((7, 7), "one-to-one"),
    ((7, 7), "many-to-one"),
    ((7, 7), "many-to-many"),
    ((12,), None),
    ((4, 4, 4), "one-to-one"),
    ((4, 4, 4), "many-to-many"),
]


class Given:
    """A model whose scores are given."""

    def __init__(self, scores):
        self.score = lambda evidence: scores


def draw_value(rng, kind):
    if kind == "date":
        return date(2020, 2, 26) + timedelta(rng.randrange(6))
    return rng.randrange(-2, 4) / 2 if kind == "number" else f"k{rng.randrange(7)}"


def draw_condition(rng, *, is_equality):
    a = rng.choice(["key", "alt"] if is_equality else [*KINDS])
    kind, b = KINDS[a], rng.choice([a, *(name for name in KINDS if KINDS[name] == KINDS[a])])
    tests = ["agrees", "differs", "less than", "greater than", "within"]
    test = "agrees" if is_equality else rng.choice(tests[: 2 if kind == "identifier" else 5])
    by = 0 if test in tests[:2] else rng.randrange(0 if test == "within" else -1, 3)
    if is_equality or rng.random() < 0.7:
        return ConditionSpec(test, a, b, by=by, kind=kind)
    value = str(draw_value(rng, kind))
    return ConditionSpec(test, **{rng.choice("ab"): a}, value=value, by=by, kind=kind)


def draw_rule(rng, number):
    action = rng.choice(["always", "always", "never", "review"])
    conditions = [draw_condition(rng, is_equality=action == "always")]
    conditions += [draw_condition(rng, is_equality=False) for _ in range(rng.randrange(2))]
    return RuleSpec(f"rule {number}", action, tuple(conditions))


def meets(spec, one, other):
    a, b = spec.columns
    if spec.value is None:
        x, y = one[a], other[b]
    else:
        parse = {"date": date.fromisoformat, "number": float}.get(spec.kind, str)
        x, y = one[a] if a else other[b], parse(spec.value)
    if x is None or y is None:
        return False
    if not spec.subtracts:
        return (x == y) == (spec.test == "agrees")
    gap = (x - y).days if spec.kind == "date" else x - y
    return {"less than": -gap > spec.by, "greater than": gap > spec.by}.get(
        spec.test, abs(gap) <= spec.by
    )


class World:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        sizes, cardinality = SHAPES[seed % len(SHAPES)]
        self.sources, self.files = Sources.of(sizes, cardinality), len(sizes)
        self.records = [
            {name: draw_value(rng, x) if rng.random() < 0.8 else None for name, x in KINDS.items()}
            | {"source": source, "id": f"r{at:02}"}
            for at, source in enumerate(self.sources.source_of.tolist())
        ]
        self.rules = tuple(draw_rule(rng, number) for number in range(rng.randint(1, 4)))
        self.pairs = [
            (one, other)
            for one, other in combinations(range(len(self.records)), 2)
            if self.source(one) != self.source(other) or self.sources.within[self.source(one)]
        ]
        self.first = {pair: next(iter(self.holding(pair)), None) for pair in self.pairs}
        # The truth has at most one record of each of two or more files in an entity.
        self.entity = [n for size in sizes for n in rng.sample(range(size + 2), size)]
        if self.files == 1:
            self.entity = [rng.randrange(6) for _ in self.records]
        self.run = self.first_run(cardinality)

    def source(self, record):
        return self.records[record]["source"]

    def holding(self, pair):
        one, other = (self.records[at] for at in pair)
        orders = [(one, other), (other, one)][: 1 + (self.files != 2)]
        return [
            rule
            for rule in self.rules
            if any(all(meets(x, *order) for x in rule.conditions) for order in orders)
        ]

    def decided_by(self, action):
        return {pair for pair, rule in self.first.items() if rule and rule.action == action}

    def first_run(self, cardinality):
        rng, table = self.rng, pd.DataFrame(self.records, dtype=object).fillna("").astype(str)
        datasets = [read_dataset(own, "id", "a file") for _, own in table.groupby("source")]
        book = read_rules(self.rules, datasets, {}, self.sources)[0].with_always_keys()
        keys = keys_of([pair for pair in self.pairs if rng.random() < 0.6])
        weights = np.array([rng.gauss(0, 6) for _ in keys])
        evidence = Evidence(
            sources=self.sources,
            comparisons=(),
            keys=keys,
            found_by=np.ones(len(keys), np.int64),
            pattern_of=np.arange(len(keys)),
            patterns=np.zeros((len(keys), 0), np.uint8),
            unblocked=UnblockedSample(NONE, NONE, NONE),
            codes={},
        )
        posterior = weights if rng.random() < 0.2 else None
        fitted = Fitted(evidence, Given(Scores(0, weights, np.zeros(len(keys)), None, posterior)))
        review = rng.choice(
            [
                *[ReviewRules()] * 3,
                ReviewRules(assignment="jaro"),
                ReviewRules(transitive=True),
                ReviewRules(rule="threshold", upper_weight=4, lower_weight=2),
            ]
        )
        spec, roster = Spec(cardinality, review=review, rules=self.rules), RecordIndex.of(datasets)
        return Run(spec, 0, (), roster, fitted, fitted, count_verdicts(None, roster), rulebook=book)

    def is_match(self, pair):
        return self.entity[pair[0]] == self.entity[pair[1]]

    def judged(self, verdicts):
        """From each pair, whether it is said to match, and whether that is final."""
        table = self.run.roster.pairs(keys_of([pair for pair, *_ in verdicts])).assign(
            verdict=["match" if said else "non_match" for _, said, _ in verdicts],
            final=[is_final for *_, is_final in verdicts],
        )
        return replace(self.run, tally=count_verdicts(table, self.run.roster))

    def is_contradicted(self, pair):
        always = self.decided_by("always")
        if self.files == 2:
            sides = [side for side in (0, 1) if self.sources.exclusive[side]]
            return any(other[side] == pair[side] for other in always - {pair} for side in sides)
        return any(
            within in self.decided_by("never") or within not in self.first
            for within in combinations(sorted(reached(pair[0], always)), 2)
        )


def keys_of(pairs):
    return pair_keys(*np.array(pairs, np.int64).reshape(-1, 2).T)


def pairs_of(keys):
    return list(zip(*(side.tolist() for side in split_keys(keys)), strict=True))


def listed(table):
    pairs = zip(table["id_a"], table["id_b"], strict=True)
    return [(int(one[1:]), int(other[1:])) for one, other in pairs]


def reached(record, pairs):
    found = {record}
    while more := {end for pair in pairs if found & {*pair} for end in pair} - found:
        found |= more
    return found


@pytest.fixture(scope="module", params=[*range(36), 51, 664])
def world(request):
    return World(request.param)


def test_rules_hold_for_the_pairs_that_plain_python_finds(world):
    book = world.run.rulebook
    names = [rule.name if rule else "" for rule in world.first.values()]
    assert book.names(book.first_rule(keys_of(world.pairs))).tolist() == names
    always = [x for x in world.pairs if any(r.action == "always" for r in world.holding(x))]
    assert pairs_of(book.always_keys) == always


def test_without_verdicts_each_rule_is_obeyed_or_its_conflict_is_reviewed(world):
    table, decisions = world.run.links(), world.run.decisions
    links = dict(
        zip(listed(table), zip(table["decision"], table["rule"], strict=True), strict=True)
    )
    assert not world.decided_by("never") & links.keys()
    assert all(links[x][0] == "provisional" for x in world.decided_by("review") & links.keys())
    unit_of = dict(zip(pairs_of(decisions.keys), decisions.resolution.unit_of, strict=True))
    asked = pairs_of(decisions.referrals)
    for pair in world.decided_by("always"):
        if world.is_contradicted(pair):
            assert pair in asked or unit_of[pair] in {unit_of.get(x) for x in asked} - {-1}
        elif links[pair] != ("rule", world.first[pair].name):
            assert links[pair][0] == "provisional" and world.files != 2
    assert set(asked) <= set(listed(world.run.review_batch(500)))
    assert world.run.work_left >= len(asked)


def test_a_final_verdict_outranks_the_rules_and_no_other_does(world):
    rng = random.Random(1)
    true = [pair for pair in world.pairs if world.is_match(pair)]
    finals = {*rng.sample(true, len(true) // 2), *rng.sample(world.pairs, 3)}
    others = [(x, rng.random() < 0.5, False) for x in rng.sample(world.pairs, 12)]
    sure = {pair for pair in finals if world.is_match(pair)}
    run = world.judged([(pair, world.is_match(pair), True) for pair in finals] + others)
    links = set(pairs_of(run.link_keys))
    assert finals & links == sure
    for pair in world.decided_by("never") & links:
        assert pair in sure or (world.files != 2 and pair[1] in reached(pair[0], sure))
    for side in (side for side in (0, 1) if world.sources.exclusive[side]):
        assert len({pair[side] for pair in links}) == len(links)

    run = world.judged(others)
    links, questions = set(pairs_of(run.link_keys)), run.rule_questions()
    firm = {pair for pair in world.decided_by("always") if not world.is_contradicted(pair)}
    assert firm <= links and not world.decided_by("never") & links
    against = {x for x, said, _ in others if x in (world.decided_by("never") if said else firm)}
    assert against <= set(listed(questions[questions["cause"] == "rule_verdict"]))


def test_true_answers_settle_every_question_of_the_rules(world):
    run, verdicts = world.run, []
    for _ in range(25):
        questions = run.rule_questions()
        asked = [(pair, False) for pair in pairs_of(run.decisions.second_looks)]
        asked += zip(listed(questions), questions["cause"] == "rule_verdict", strict=True)
        if not asked:
            break
        verdicts += [(pair, world.is_match(pair), is_final) for pair, is_final in asked]
        run = world.judged(verdicts)
    assert not asked
    links = set(pairs_of(run.link_keys))
    assert all((pair in links) == said for pair, said, _ in verdicts)
