"""Any number of files, of which two and one are only other cases."""

from io import BytesIO
from itertools import combinations

import pandas as pd
import pytest

from linkage_core import InputError, Registry, Spec, link, synthetic
from linkage_core.linkage.storage import load_first_fit, save_first_fit
from linkage_core.models.default.source_pairs import SourcePairStep
from linkage_core.spec import ConditionSpec, RuleSpec
from tests.support.scoring import f1, pair_set


@pytest.fixture(scope="module")
def world():
    """Each person's first, second and third record go to a file of their own."""
    records, truth = synthetic.one_file(500, repeated=0.7, seed=1)
    earlier = records["id"].map(truth["id_b"].value_counts()).fillna(0)
    return [records[earlier == count] for count in range(3)], truth


@pytest.fixture(scope="module")
def run(world):
    return link(*world[0], cardinality="one-to-one")


def test_files_without_duplicates_give_entities_with_one_record_of_each(run, world):
    links = run.links()
    assert set(zip(links["source_a"], links["source_b"], strict=True)) == {*combinations("abc", 2)}
    assert not links.duplicated(["id_a", "source_b"]).any()
    assert not links.duplicated(["id_b", "source_a"]).any()
    assert f1(links, world[1]) > 0.97


@pytest.fixture(scope="module")
def made():
    return synthetic.many_files([600, 400, 300, 200], repeats=[0, 0, 0, 0.4], seed=2)


@pytest.fixture(scope="module")
def found(made):
    return link(*made.files)


def within(links):
    return set(links.loc[links["source_a"] == links["source_b"], "source_a"])


def test_the_data_show_which_sources_have_duplicates(found, made):
    assert found.spec.duplicates == {"a": False, "b": False, "c": False, "d": True}
    assert within(found.links()) == {"d"} and f1(found.links(), made.truth) > 0.98
    assert {"sources_free", "sources_repeat"} <= {note.code for note in found.notes}


def test_the_completed_spec_and_the_stored_fit_repeat_the_run(found, made):
    again = link(*made.files, spec=Spec.from_toml(found.spec.to_toml()))
    assert again.links().equals(found.links())
    save_first_fit(found, stored := BytesIO())
    assert load_first_fit(BytesIO(stored.getvalue()), None).links().equals(found.links())


def test_the_order_of_the_files_hardly_matters(found, made):
    assert f1(link(*made.files[::-1]).links(), found.links()) > 0.995


def test_ids_may_repeat_between_sources(found, made):
    links = link(*(file.assign(id=file["id"].str[1:]) for file in made.files)).links()
    for side in "ab":
        links[f"id_{side}"] = links[f"source_{side}"].str.upper() + links[f"id_{side}"]
    assert links.equals(found.links())


def test_one_of_a_few_copies_is_linked_unless_the_spec_allows_for_duplicates(world):
    a, b, c = world[0]
    copy = a[a["id"].isin(a.merge(b, on=[*a.columns[1:]])["id_x"])].head(1)
    a, both = pd.concat([a, copy.assign(id="copy")]), {copy["id"].item(), "copy"}
    run = link(a, b, c)
    assert len(both & set(run.links()["id_a"])) == 1 and not within(run.links())
    assert "sources_nearly_free" in {note.code for note in run.notes}
    assert both in pair_set(link(a, b, c, spec=Spec(duplicates={"a": True})).links())


def test_no_verdict_puts_two_records_of_a_source_without_duplicates_together(found):
    pairs = found.links().query("source_a == 'a' and source_b == 'b'").head(2)
    crossed = pairs.assign(id_b=pairs["id_b"].iloc[0], verdict="match", final=True)
    assert within(found.refit(crossed).links()) == {"d"}


def test_duplicates_can_be_set_for_one_of_two_files(made):
    a, d = made.files[0], made.files[3]
    for given, cardinality in [
        ({"a": False}, "one-to-many"),
        ({"b": False}, "one-to-one"),
        ({"a": True, "b": False}, "many-to-one"),
    ]:
        assert link(a, d, spec=Spec(duplicates=given)).spec.cardinality == cardinality


def test_each_two_sources_have_their_own_overlap(found, made):
    true = made.truth.groupby(["source_a", "source_b"]).size().tolist()
    fitted = [each.matches for each in found.model.classes.source_pairs]
    assert fitted == pytest.approx(true, rel=0.06)


def test_a_noisy_source_gains_from_error_rates_of_its_own(monkeypatch):
    made = synthetic.many_files([1_500, 1_000, 800], noise=[0.2, 0.2, 5])
    own = f1(link(*made.files).links(), made.truth)
    monkeypatch.setattr(SourcePairStep, "of_each", lambda _: [])
    assert own > f1(link(*made.files).links(), made.truth) + 0.005


def test_a_source_of_other_people_with_names_of_their_own_is_linked_to_nobody():
    made = synthetic.many_files([3_000, 2_000, 1_000])
    others = synthetic.many_files([500], seed=9).files[0]
    others["id"] = "X" + others["id"]
    for column in ("given_name", "surname", "address", "town"):
        others[column] = others[column].str[::-1]
    run = link(others, *made.files)
    links = run.links()
    assert [each.values["files"] for each in run.cautions] == [["Table A"]]
    assert (links["source_a"] == "a").sum() < 3 and f1(links, made.truth) > 0.98


def test_a_source_of_a_few_records_is_linked_like_any_other(made):
    a, b, c, _ = made.files
    links = link(c.head(8), a, b).links()
    true = made.truth[made.truth["id_b"].isin(c["id"].head(8))]
    assert f1(links[links["source_a"] == "a"], true) > 0.9


def test_a_rule_reaches_each_source_by_the_column_that_is_paired_with_its_own(made):
    a, b, c, d = made.files
    files = a.drop(columns="town"), b, c.rename(columns={"town": "place"}), d
    rule = RuleSpec("moved", "never", (ConditionSpec("differs", "town", kind="identifier"),))
    run = link(*files, spec=Spec(rules=(rule,)))
    links, town = run.links(), pd.concat(made.files).set_index("id")["town"].str.lower()
    one, other = (links[side].map(town) for side in ("id_a", "id_b"))
    has_moved = (one != other) & (one != "") & (other != "")
    assert set(links.loc[has_moved, "source_a"]) == {"a"} and "c" in set(links["source_b"])
    assert "rule_skips_files" in {note.code for note in run.notes}


def test_an_always_rule_links_across_sources_but_not_within_one_without_duplicates(made):
    files = [file.assign(card=["7", "7", *[""] * (len(file) - 2)]) for file in made.files[:3]]
    files[1].loc[1, "card"], files[2]["card"] = "", ["", "", "8", *[""] * (len(files[2]) - 3)]
    files[1].loc[2, "card"] = "8"
    rule = RuleSpec("card", "always", (ConditionSpec("agrees", "card"),))
    run = link(*files, spec=Spec(rules=(rule,)))
    assert {"B000003", "C000003"} in pair_set(run.links().query("decision == 'rule'"))
    assert not within(run.links()) and "B000001" in set(run.rule_questions()["id_b"])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"duplicates": {"e": True}}, "source e, but there are only 4 files"),
        ({"duplicates": {"c": True}, "cardinality": "one-to-one"}, "contradicts"),
        ({"cardinality": "many-to-one"}, "Among more than two files"),
        ({"method": "em"}, "takes two files at most"),
        ({"files": {"a": {}}}, "belong under file_a"),
        ({"fields": [{"name": "x", "kind": "name"}]}, "needs its columns"),
        ({"fields": [{"name": "x", "kind": "name", "b": ["town"]}]}, "too few of the files"),
        (
            {
                "rules": [
                    {"name": "r", "action": "never", "conditions": [{"test": "differs", "a": "x"}]}
                ]
            },
            "none of the files",
        ),
    ],
)
def test_settings_that_cannot_hold_are_refused(made, settings, words):
    with pytest.raises(InputError, match=words):
        link(*made.files, spec=Spec.from_dict(settings))


def test_verdicts_name_their_sources(run):
    pair = run.links().head(1).assign(verdict="non_match", final=True)
    assert not pair_set(pair) & pair_set(run.refit(pair).links())
    with pytest.raises(InputError, match="needs source_a and source_b"):
        run.refit(pair.drop(columns="source_b"))


def test_a_batch_and_a_search_reach_every_source(world):
    (a, b, c), truth = world
    registry = Registry.of(link(a, b[:250], c), a, b[:250], c).add(b[250:], "b")
    assert f1(registry.run.links(), truth) > 0.94
    found = registry.search(c.iloc[0].to_dict())
    assert set(found[found["probability"] > 0.5]["file"]) == {"a", "b", "c"}
