"""Always, never and review rules, from files to links, batches, storage and the audit."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from linkage_core import InputError, Registry, Spec, link, preview_rules, synthetic
from linkage_core.explaining.waterfall import explain_pair
from linkage_core.exporting import joined_records
from linkage_core.linkage import storage
from linkage_core.models import shortlist
from linkage_core.reading import read_datasets
from linkweb.cli import link as commands
from tests.support.ruled import DIED, SAME_ID, SEX, hospital_files, spec_with
from tests.support.scoring import answered, pair_set
from tests.support.storing import load_current


@pytest.fixture(scope="module")
def files():
    return hospital_files()


@pytest.fixture(scope="module")
def plain(files):
    return link(files.a, files.b, spec=spec_with())


@pytest.fixture(scope="module")
def ruled(files):
    return link(files.a, files.b, spec=spec_with(DIED, SAME_ID, SEX))


def crossed(a, b):
    """Every pair, with the first rule that holds for it, by pandas alone."""
    both = a.add_suffix("_a").merge(b.add_suffix("_b"), how="cross")
    died = pd.to_datetime(both["died_a"], format="%d/%m/%Y", errors="coerce")
    sexes = both[["sex_a", "sex_b"]]
    holds = [
        died < pd.to_datetime(both["admitted_b"]),
        (both["nid_a"] == both["national_id_b"]) & ~both["nid_a"].isin(["", "999999999"]),
        (both["sex_a"] != both["sex_b"]) & (sexes != "").all(axis=1),
    ]
    return both.assign(rule=np.select(holds, [x["name"] for x in (DIED, SAME_ID, SEX)], ""))


def caught(table, rule):
    return pair_set(table[table["rule"] == rule["name"]])


def test_links_obey_the_rules_and_name_them(files, plain, ruled):
    every, links = crossed(files.a, files.b), ruled.links()
    assert caught(links[links["decision"] == "rule"], SAME_ID) == caught(every, SAME_ID)
    assert caught(every, SAME_ID) - pair_set(plain.roster.pairs(plain.evidence.keys))
    assert caught(every, DIED) & pair_set(plain.links())
    assert not caught(every, DIED) & pair_set(links)
    referred = caught(every, SEX) & pair_set(links)
    assert referred and referred == caught(links[links["decision"] == "provisional"], SEX)
    assert referred <= pair_set(ruled.review_batch(200))


def test_rules_leave_the_model_as_it_was(plain, ruled):
    assert np.array_equal(ruled.evidence.keys, plain.evidence.keys)
    assert ruled.model.levels(ruled.evidence) == plain.model.levels(plain.evidence)
    assert np.array_equal(*(run.scores.log_odds(run.evidence) for run in (plain, ruled)))
    assert list(plain.links()) == ["id_a", "id_b", "probability", "decision"]


def test_the_shortlist_of_a_large_linkage_keeps_the_rules_pairs(files, ruled, monkeypatch):
    monkeypatch.setattr(shortlist, "ALL_UP_TO", 0)
    links = ruled.refit(ruled.links().assign(verdict="")[:0]).links()
    assert caught(links, SAME_ID) == caught(crossed(files.a, files.b), SAME_ID)


def test_the_counts_before_a_run_are_those_of_pandas(files, plain):
    every = crossed(files.a, files.b)
    seen = pair_set(plain.roster.pairs(plain.evidence.keys))
    seen |= pair_set(
        every[every["nid_a"].str.startswith("N") & (every["nid_a"] == every["national_id_b"])]
    )
    counted = preview_rules(files.a, files.b, spec=spec_with(DIED, SAME_ID, SEX))
    assert [x.caught for x in counted] == [
        len(caught(every, x) & seen) for x in (DIED, SAME_ID, SEX)
    ]
    assert [x.conditions[0].kind for x in counted] == ["date", "identifier", "category"]
    assert counted[0].conditions[0].filled == [(files.a["died"] != "").mean(), 1]


def test_review_goes_on_until_the_referred_links_are_answered(files, ruled):
    asked = ruled.rule_questions()
    assert set(asked["cause"]) == {"rule_review"} and not ruled.finished
    verdicts = answered(asked, files.truth)
    run = ruled.refit(pd.concat([verdicts, verdicts]))
    assert run.rule_questions().empty
    assert pair_set(run.links()) & pair_set(asked) == pair_set(files.truth) & pair_set(asked)


def test_only_a_final_verdict_undoes_a_rules_link(ruled):
    pair = ruled.links().query("decision == 'rule'").head(1)[["id_a", "id_b"]]
    run = ruled.refit(pair.assign(verdict="non_match"))
    assert pair_set(pair) <= pair_set(run.links())
    assert pair_set(run.rule_questions().query("cause == 'rule_verdict'")) == pair_set(pair)
    run = ruled.refit(pair.assign(verdict="non_match", final=True))
    storage.save_first_fit(ruled, first := io.BytesIO())
    storage.save_model(run.model, model := io.BytesIO())
    storage.save_tally(run, tally := io.BytesIO())
    first, model, tally = (io.BytesIO(x.getvalue()) for x in (first, model, tally))
    loaded = storage.load_refit(load_current(first), model, tally, run.spec.review, pd.DataFrame)
    assert not pair_set(pair) & pair_set(loaded.links())
    pd.testing.assert_frame_equal(loaded.links(), run.links())


@pytest.mark.parametrize("to", "ab")
def test_a_batch_obeys_the_rules_of_a_stored_run(files, to):
    tables = {"a": files.a, "b": files.b}
    stored = [table[:200] if name == to else table for name, table in tables.items()]
    storage.save_first_fit(link(*stored, spec=spec_with(DIED, SAME_ID, SEX)), file := io.BytesIO())
    registry = Registry.of(load_current(io.BytesIO(file.getvalue())), *stored)
    links = registry.add(tables[to][200:260], to).add(tables[to][260:], to).run.links()
    every = crossed(files.a, files.b)
    assert caught(links, SAME_ID) == caught(every, SAME_ID)
    assert not caught(every, DIED) & pair_set(links)
    with pytest.raises(InputError, match=r"died|admitted"):
        registry.add(tables[to][200:].drop(columns=["died", "admitted"], errors="ignore"), to)


def test_a_rule_may_use_the_ids_themselves(files):
    b = files.b.assign(id=[*files.a["id"][:3], *files.b["id"][3:]])
    rule = {"name": "id", "action": "always", "conditions": [{"a": "id", "test": "agrees"}]}
    registry = Registry.of(link(files.a, b[1:], spec=spec_with(rule)), files.a, b[1:])
    links = registry.add(b[:1], "b").run.links().query("rule == 'id'")
    assert set(links["id_a"]) == set(links["id_b"]) == set(files.a["id"][:3])


@pytest.mark.parametrize(
    ("usual", "unusable"),
    [
        ("12345{:04}", "*****6789"),
        ("12345678{:04}", "1.23457E+11"),
        ("1{:03}-02-03", "1980-02-30"),
        ("1{:03}-02-03", "1980-00-00"),
    ],
)
def test_a_partial_value_neither_agrees_nor_differs(files, usual, unusable):
    a, b = (
        table.assign(x=[unusable, *(usual.format(at + 600) for at in range(1, len(table)))])
        for table in (files.a, files.b)
    )
    rules = [
        {"name": test, "action": action, "conditions": [{"a": "x", "test": test}]}
        for test, action in (("agrees", "always"), ("differs", "never"))
    ]
    run = link(a, b, spec=spec_with(*rules))
    pairs = pd.DataFrame({"id_a": a["id"][[0, 0, 1, 1]].array, "id_b": b["id"][[0, 1, 1, 2]].array})
    found = run.rulebook.first_rule(run.roster.keys_of(pairs))
    assert run.rulebook.names(found).tolist() == ["", "", "agrees", "differs"]


def test_the_audit_finds_the_false_links_of_a_bad_rule(files):
    """A tenth of the national ids are those of somebody else."""
    b = files.b.copy()
    b.loc[b.index[:30], "national_id"] = np.roll(b["national_id"][:30], 1)
    run = link(files.a, b, spec=spec_with(SAME_ID))
    links, sample = run.links(), run.audit_sample(200)
    false = pair_set(links) - pair_set(files.truth)
    assert false & pair_set(sample) & caught(links, SAME_ID)
    fmr = run.quality(answered(sample, files.truth)).fmr
    assert 0.02 < fmr.low <= len(false) / len(links) <= fmr.high


def test_a_pair_is_explained_by_its_rule_and_exported_with_it(files, plain, ruled):
    def rule_of(pairs):
        key = ruled.roster.keys_of(pairs)[0]
        return explain_pair(ruled, key, ruled.model.levels(ruled.evidence), pytest.fail).rule.name

    lost = plain.links().merge(crossed(files.a, files.b)).query(f"rule == '{DIED['name']}'")
    assert rule_of(lost) == DIED["name"]
    links = ruled.links(rows=True)
    assert rule_of(links[links["rule"] == SEX["name"]]) == SEX["name"]
    records = pd.concat(joined_records(*read_datasets([files.a, files.b], Spec()), links))
    assert records["rule"].tolist() == [*links["rule"], *[""] * (len(records) - len(links))]


def test_a_never_rule_parts_records_that_were_never_compared():
    people, _ = synthetic.one_file(200)
    twins = people.iloc[[0] * 3].assign(id=["x", "y", "z"], surname="Quillfeather")
    twins = twins.assign(left=["1", "1", ""], right=["", "2", "2"], flag=["p", "", "q"])
    table = pd.concat([people[1:], twins]).fillna("")
    apart = {"name": "flag", "action": "never", "conditions": [{"a": "flag", "test": "differs"}]}
    spec = {
        "fields": [{"name": x, "kind": "name", "a": [x]} for x in ("given_name", "surname", "town")]
        + [{"name": x, "kind": "identifier", "a": [x]} for x in ("left", "right")],
        "passes": [{"keys": [x]} for x in ("left", "right")],
    }
    spec["passes"].append({"keys": ["address"]})
    spec["fields"].append({"name": "address", "kind": "address", "a": ["address"]})
    table.loc[table["id"].isin(twins["id"]), "address"] = ""
    joined = pd.DataFrame({"id_a": ["x", "y"], "id_b": ["y", "z"], "verdict": "match"})
    joined, ends = (
        pd.concat([joined, joined]),
        pair_set(pd.DataFrame({"id_a": ["x"], "id_b": ["z"]})),
    )
    free = link(table, spec=Spec.from_dict(spec))
    assert not ends & pair_set(free.roster.pairs(free.evidence.keys))
    assert ends <= pair_set(free.refit(joined).links())
    run = link(table, spec=Spec.from_dict(spec | {"rules": [apart]}))
    assert not ends & pair_set(run.refit(joined).links())
    assert run.refit(joined).rule_questions()[["cause", "rule"]].to_numpy().tolist() == [
        ["rule_verdict", "flag"]
    ]
    assert ends <= pair_set(run.refit(joined.assign(final=True)).links())


@pytest.mark.parametrize(
    ("action", "condition", "code"),
    [
        ("always", {"a": "sex", "test": "agrees"}, "always_links_too_many"),
        ("never", {"a": "died", "test": "differs"}, "rule_column_absent"),
        ("never", {"a": "surname", "test": "less than"}, "rule_column_unreadable"),
        ("never", {"a": "died", "test": "less than", "value": "1/2/3"}, "rule_value_unreadable"),
        ("never", {"a": "__import__('os')", "test": "agrees"}, "rule_column_absent"),
    ],
)
def test_a_rule_that_cannot_run_is_refused_by_name(files, action, condition, code):
    spec = spec_with({"name": "Mine", "action": action, "conditions": [condition]})
    with pytest.raises(InputError, match='"Mine"') as raised:
        link(files.a, files.b, spec=spec)
    assert raised.value.message.code == code


def test_always_rules_that_chain_a_whole_file_are_refused():
    people, _ = synthetic.one_file(400)
    at = np.arange(len(people))
    people = people.assign(one=(at // 2).astype(str), two=((at + 1) // 2).astype(str))
    rules = [
        {"name": x, "action": "always", "conditions": [{"a": x, "test": "agrees"}]}
        for x in ("one", "two")
    ]
    with pytest.raises(InputError, match=f"chain {len(people)} records"):
        link(people, spec=spec_with(*rules))


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ([DIED | {"action": "always"}], "needs a condition in which"),
        ([SEX, SEX], "2 rules are named"),
        ([SEX | {"conditions": [{"test": "agrees"}]}], "needs a column"),
        ([SEX | {"conditions": [{"test": "agrees", "a": "x", "by": 1}]}], "A margin goes with"),
        ([SEX | {"conditions": [{"test": "agrees", "a": "x", "b": "y", "value": "1"}]}], "one col"),
        ([SEX | {"conditions": [{"test": "a.x == b.x", "a": "x"}]}], "Invalid enum"),
    ],
)
def test_a_spec_refuses_a_malformed_rule(rules, words):
    with pytest.raises(InputError, match=words):
        spec_with(*rules)


def test_the_command_line_counts_and_applies_the_rules_of_a_toml_file(files, ruled, tmp_path):
    a, b, spec, out = (str(tmp_path / name) for name in ("a.csv", "b.csv", "s.toml", "out.csv"))
    files.a.to_csv(a, index=False)
    files.b.to_csv(b, index=False)
    (tmp_path / "s.toml").write_text(ruled.spec.to_toml())
    made = len(caught(ruled.links(), SAME_ID))
    said = CliRunner().invoke(commands.rules, [a, b, "--spec", spec]).output
    assert f'always "{SAME_ID["name"]}": catches {made} of' in said
    said = CliRunner().invoke(commands.link, [a, b, "--spec", spec, "--out", out]).output
    assert f'Rule "{SAME_ID["name"]}": {made} links' in said
    assert pd.read_csv(out, keep_default_na=False)["rule"].tolist() == [*ruled.links()["rule"]]
