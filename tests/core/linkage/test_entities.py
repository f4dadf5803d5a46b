"""Entities: their ids and history, what holds them together, and their best records."""

import io
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from linkage_core import InputError, Registry, link, read_dataset, synthetic
from linkage_core.base.arrays import pair_keys
from linkage_core.exporting.best_records import best_records
from linkage_core.exporting.study_keys import cohort_of, study_keys
from linkage_core.linkage import storage
from linkage_core.linkage.entities.supervising import merge_verdicts, spanning_links, split_verdicts
from linkage_core.linkage.entities.table import Entities
from linkage_core.reading.record_index import RecordIndex
from tests.support.registers import registry_of, sources_of, stored_again
from tests.support.scoring import answered, pair_set


def entities_of(groups, earlier=None):
    """From a text such as "ab c", in which each letter is a record and each word an entity."""
    ids = sorted(groups.replace(" ", ""))
    roster = RecordIndex.of([read_dataset(pd.DataFrame({"id": ids, "x": "x"}))])
    pairs = [[*map(ids.index, pair)] for word in groups.split() for pair in combinations(word, 2)]
    return Entities.of(roster, pair_keys(*np.reshape(pairs, (-1, 2)).T), earlier)


def by_id(entities):
    return entities.table().set_index("id")["entity"]


def groups_in(table):
    return {frozenset(ids) for _, ids in table.groupby("entity")["id"]}


def components(ids, links):
    ends = [pd.Index(ids).get_indexer(links[side]) for side in ("id_a", "id_b")]
    graph = coo_array((np.ones(len(links)), ends), shape=(len(ids),) * 2)
    return groups_in(pd.DataFrame({"id": ids, "entity": connected_components(graph)[1]}))


@pytest.fixture(scope="module", params=["one file", "many-to-one", "three files"])
def registry(request):
    if request.param == "many-to-one":
        files = synthetic.two_files(300, repeats=(0.3, 0))
        return registry_of(files.a, files.b, cardinality="many-to-one")
    if request.param == "one file":
        return registry_of(*sources_of(1)[0])
    return registry_of(*sources_of(3)[0], cardinality="one-to-one")


def test_a_merge_retires_the_smaller_entity_and_a_split_restores_it():
    first = entities_of("a bcd e")
    merged = entities_of("abcd e", first)
    old, new = by_id(first), by_id(merged)
    assert new["a"] == old["b"] == merged.successor(old["a"]) and new["e"] == old["e"]
    assert merged.history().to_numpy().tolist() == [[1, "merged", old["a"], old["b"], 1]]
    with pytest.raises(InputError, match=f"merged into {old['b']}"):
        merged.records_of(old["a"])
    parted = entities_of("a bcd e", merged)
    assert by_id(parted).equals(old) and parted.successor(old["a"]) == old["a"]
    assert parted.history(old["a"])["event"].tolist() == ["merged", "split", "restored"]


def test_the_larger_part_of_a_split_keeps_the_id_and_no_id_is_used_twice():
    first = entities_of("abc d")
    second = entities_of("a bc", first)
    old, new = by_id(first), by_id(second)
    assert new["b"] == old["b"] and new["a"] not in set(old)
    assert second.successor(old["d"]) is None
    assert second.changes_since(first).to_numpy().tolist() == [
        ["a", "a", old["a"], new["a"]],
        ["a", "d", old["d"], ""],
    ]
    assert by_id(entities_of("a bc z", second))["z"] not in {*old, *new}
    for wrong in ("a", "e000000000000", old["a"].upper()):
        with pytest.raises(InputError, match="never been an entity"):
            second.successor(wrong)


@pytest.mark.parametrize("seed", range(5))
def test_ids_last_through_any_changes(seed):
    rng, letters = np.random.default_rng(seed), [chr(0x100 + at) for at in range(60)]
    label, tables, seen = rng.integers(0, 30, 60), [None], set()
    for _ in range(25):
        label = np.where(rng.random(60) < 0.1, rng.integers(-8, 35, 60), label)
        words = ["".join(np.compress(label == x, letters)) for x in set(label[label >= 0])]
        entities, earlier = entities_of(" ".join(words), tables[-1]), tables[-1]
        now = {name: frozenset(ids) for name, ids in entities.table().groupby("entity")["id"]}
        assert set(now.values()) == set(map(frozenset, words))
        for name, ids in earlier.table().groupby("entity")["id"] if earlier else ():
            shares = {other: len(members & set(ids)) for other, members in now.items()}
            if name in now:
                assert shares[name] > 0
            elif max(shares.values()):
                assert shares[entities.successor(name)] == max(shares.values())
            else:
                assert entities.successor(name) is None
            assert now.get(name) == set(ids) or frozenset(ids) not in now.values()
        restored = entities.history(since=entities.step - 1).query("event == 'restored'")["entity"]
        assert now.keys() & seen == now.keys() & {*(by_id(earlier) if earlier else ()), *restored}
        seen |= now.keys()
        assert {entities.successor(name) for name in seen} - {None} == now.keys()
        storage.save_entities(entities, file := io.BytesIO())
        tables.append(storage.load_entities(io.BytesIO(file.getvalue())))


def test_a_stored_history_that_runs_in_a_circle_is_refused():
    entities = entities_of("abc", entities_of("a b c"))
    events = entities.events.copy()
    events[:, 3] = events[::-1, 2]
    storage.save_entities(replace(entities, events=events), file := io.BytesIO())
    with pytest.raises(InputError, match="damaged"):
        storage.load_entities(io.BytesIO(file.getvalue()))


def test_entities_are_the_groups_that_the_links_make(registry):
    table = registry.run.entities()
    assert list(table) == ["source", "id", "entity"] and table.equals(registry.entities.table())
    for source, dataset in zip("abc", registry.datasets, strict=False):
        assert set(table["id"][table["source"] == source]) == set(dataset.ids)
    assert groups_in(table) == components(table["id"], registry.run.links())
    assert table["entity"].str.fullmatch("e[0-9a-f]{12}").all()


def test_a_full_refit_on_reordered_files_keeps_the_ids(registry):
    last = "abc"[len(registry.datasets) - 1]
    later = registry.datasets[-1].values[:20].assign(id=lambda x: "0" + x["id"], surname="New")
    grown = registry.add(later, last, as_it_is=True).erase("a", registry.datasets[0].ids[:5])
    files = [each.values[::-1] for each in grown.datasets]
    run = link(*files, spec=grown.run.spec)
    before = by_id(grown.entities)
    assert (run.entities().set_index("id")["entity"] != before).all()
    for again in (Registry.of(run, *files, entities=grown.entities), stored_again(grown).relink()):
        assert (by_id(again.entities) == before).mean() > 0.97
        assert groups_in(again.entities.table()) == groups_in(again.run.entities())


def test_a_source_can_be_added_with_the_verdicts_and_the_ids_kept():
    (a, b, c), truth = sources_of(3)
    two = registry_of(a, b)
    verdicts = answered(two.run.review_batch(10), truth)
    two = two.refit(verdicts)
    three = two.relink(c)
    assert pair_set(three.run.roster.pairs(three.run.tally.keys)) == pair_set(verdicts)
    before, after = by_id(two.entities), by_id(three.entities)
    assert (after[before.index] == before).mean() > 0.98 and after[c["id"]].isin(
        before
    ).mean() > 0.95


def test_a_batch_can_be_taken_back(registry):
    records = registry.datasets[0].values
    stranger = records[:1].assign(id="new", given_name="Xy", surname="Zq", birth_date="1901-01-01")
    extract = pd.concat([records[10:], stranger])
    grown = registry.add(extract, "a", mode="replace")
    changed = grown.effects.entities.set_index("id")
    assert {*records["id"][:10], "new"} <= set(changed.index)
    back = stored_again(grown.back_to(registry))
    assert back.entities.table().equals(registry.entities.table())
    assert back.entities.successor(changed["entity"]["new"]) is None
    again = back.add(extract.replace("new", "other"), "a", mode="replace")
    assert by_id(again.entities)["other"] != changed["entity"]["new"]


def test_spanning_links_hold_each_entity_together_with_none_to_spare(registry):
    run, table = registry.run, registry.entities.table()
    links = spanning_links(run, registry.entities)
    assert len(links) == len(table) - len(registry.entities)
    assert components(table["id"], links) == groups_in(table)
    assert pair_set(links) <= pair_set(run.links())
    entity = table["entity"].mode()[0]
    own = spanning_links(run, registry.entities, entity)
    assert pair_set(own) == pair_set(links[links["entity"] == entity]) and len(own) > 1


def test_a_supervisor_splits_an_entity_and_merges_it_again(registry):
    entity = registry.entities.table()["entity"].mode()[0]
    members = registry.entities.records_of(entity)
    leaver = tuple(members.iloc[0][["source", "id"]])
    verdicts = split_verdicts(registry.run, registry.entities, entity, [leaver])
    split = registry.refit(verdicts)
    assert set(split.entities.records_of(entity)["id"]) == set(members["id"][1:])
    parts = [entity, by_id(split.entities)[leaver[1]]]
    merged = split.refit(pd.concat([verdicts, merge_verdicts(split.run, split.entities, parts)]))
    assert merged.entities.records_of(entity).equals(members)
    assert merged.entities.successor(parts[1]) == entity
    for leaving, words in (([], "some of its records"), ([("a", "x")], "is not in the entity")):
        with pytest.raises(InputError, match=words):
            split_verdicts(registry.run, registry.entities, entity, leaving)


def test_strangers_are_merged_unless_a_source_has_no_duplicates(registry):
    two = registry.entities.table()["entity"].value_counts().index[:2].tolist()
    if len(registry.datasets) > 1:
        with pytest.raises(InputError, match="has no duplicates"):
            merge_verdicts(registry.run, registry.entities, two)
        return
    merged = registry.refit(merge_verdicts(registry.run, registry.entities, two)).entities
    assert merged.successor(two[0]) == merged.successor(two[1])


@pytest.fixture(scope="module")
def household():
    """One person has a record in each of three files. The last one came in a batch."""
    (a, b, c), _ = sources_of(3)
    person = {"given_name": "Quentin", "surname": "Zabriskie", "birth_date": "1950-01-02"}
    a, b, c = (x.assign(seen="", phone="") for x in (a, b, c))
    one = a[:1].assign(**person, address="1 Same Lane", postcode="QQ1 1QQ")
    stored = registry_of(
        pd.concat([a, one.assign(id="1", town="Old", seen="2020-01-31", phone="")]),
        pd.concat([b, one.assign(id="2", town="Old", seen="2024-01-31", phone="123")]),
        c,
    )
    return stored.add(one.assign(id="3", town="New", seen="2022-01-31", phone=""), "c")


@pytest.mark.parametrize(
    ("options", "town", "seen"),
    [
        ({"rule": "commonest"}, "Old", "2022-01-31"),
        ({"rule": "latest"}, "New", "2022-01-31"),
        ({"rule": "latest", "dated_by": "seen"}, "Old", "2024-01-31"),
        ({"rule": "source", "prefer": "a"}, "Old", "2020-01-31"),
        ({"rule": "source", "prefer": "c"}, "New", "2022-01-31"),
    ],
)
def test_the_best_record_takes_values_by_its_rule(household, options, town, seen):
    entities = household.entities
    best = pd.concat(best_records(household.run, household.datasets, entities, **options))
    assert sorted(best["entity"]) == sorted(set(by_id(entities)))
    own = best.set_index("entity").loc[by_id(entities)["3"]]
    assert own[["records", "town", "seen", "phone"]].tolist() == [3, town, seen, "123"]


def test_the_best_record_pairs_columns_as_the_linkage_does():
    files = synthetic.two_files(200)
    registry = registry_of(files.a, files.b.rename(columns={"surname": "family_name"}))
    about = registry.run, registry.datasets, registry.entities
    best = pd.concat(best_records(*about, "source", prefer="b")).set_index("entity")
    assert list(best) == ["records", *files.a.columns[1:]]
    b = files.b[files.b["surname"] != ""]
    assert best["surname"][by_id(registry.entities)[b["id"]]].tolist() == b["surname"].tolist()
    for options in ({"rule": "source"}, {"rule": "best"}, {"dated_by": "town"}):
        with pytest.raises(InputError):
            best_records(*about, **options)


def test_study_keys_follow_an_entity_whose_first_record_is_erased():
    files = synthetic.two_files(200)
    registry = registry_of(files.a, files.b)
    erased = registry.erase("a", registry.run.links()["id_a"][:20])
    before, after = (x.entities.table() for x in (registry, erased))
    old, new = (
        next(study_keys([x], b"secret", "x")).set_index("id")["key"] for x in (before, after)
    )
    assert new.equals(old[new.index])
    cohort = set(next(study_keys([before], b"secret", "x", cohort_of([before], "a")))["id"])
    assert cohort == {*files.a["id"], *registry.run.links()["id_b"]}
