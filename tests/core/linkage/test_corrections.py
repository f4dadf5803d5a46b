"""Batches that update, replace and delete, and the model that they hold."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from linkage_core import InputError, Registry, Spec, link, summarise, synthetic
from linkage_core.base.arrays import split_keys
from linkage_core.cleaning import clean_field
from linkage_core.comparing.levels import comparisons_of
from linkage_core.comparing.patterns import compare
from linkage_core.comparing.resemblance import measure_resemblance
from linkage_core.linkage import storage
from linkage_core.models.default.larsen_rubin import LarsenRubin
from linkage_core.models.priors import initial_log_odds
from tests.support.registers import registry_of, sources_of, stored_again
from tests.support.ruled import DIED, SAME_ID, hospital_files, spec_with
from tests.support.scoring import answered, f1, pair_set, review

STORED = 540


@pytest.fixture(scope="module")
def files():
    return synthetic.two_files(600, noise=2.5)


@pytest.fixture(scope="module")
def stored(files):
    return registry_of(files.a, files.b[:STORED])


def next_extract(records, spare, rng):
    """The new, the corrected and the deleted records, and the extract that they give."""
    touched = records.iloc[rng.permutation(len(records))[:40]]
    corrected, deleted = touched[:25].copy(), touched[25:]
    for row, column in enumerate(rng.choice(records.columns[1:], len(corrected))):
        other = records[column][records[column] != corrected[column].iloc[row]]
        corrected.loc[corrected.index[row], column] = rng.choice(other)
    new = spare.iloc[rng.permutation(len(spare))[:20]]
    extract = pd.concat([records.drop(touched.index), corrected, new])
    return new, corrected, deleted, extract.sample(frac=1, random_state=0)


def by_id(table):
    return table.sort_values("id").reset_index(drop=True)


def named_pairs(run):
    return pair_set(run.roster.pairs(run.evidence.keys))


@pytest.mark.parametrize("sources", [1, 2, 3])
def test_replacing_is_deleting_updating_and_adding(sources):
    rng, ((*others, last), truth) = np.random.default_rng(0), sources_of(sources, seed=sources)
    to, records = "abc"[sources - 1], last[:-30]
    stored = registry_of(*others, records)
    new, corrected, deleted, extract = next_extract(records, last[-30:], rng)
    replaced = stored.add(extract, to, mode="replace")
    stepwise = stored.add(deleted[["id"]], to, mode="delete").add(corrected, to, mode="update")
    stepwise = stepwise.add(new, to)

    changes = replaced.changes
    assert (changes.records, changes.changed, changes.deleted) == (20, 25, 15)
    assert changes.skipped == len(records) - 40 and sum(changes.by_column.values()) == 25
    for found in (replaced, stepwise):
        assert by_id(found.datasets[-1].values).equals(by_id(extract))
        assert set(found.entities.table()["id"]) == set(pd.concat([*others, extract])["id"])
        for name, field in found.fields.items():
            afresh = clean_field(field.spec, found.datasets).reordered(found.run.roster.places)
            assert field.values.equals(afresh.values) and (field.codes == afresh.codes).all(), name
        assert stored_again(found).run.links().equals(found.run.links())
    assert f1(replaced.run.links(), stepwise.run.links()) > 0.995
    afresh = link(*others, extract, spec=stored.run.spec)
    assert f1(replaced.run.links(), truth) > f1(afresh.links(), truth) - 0.01
    assert replaced.run.evidence.sources.all_pairs == afresh.evidence.sources.all_pairs
    assert replaced.run.evidence.totals.sum() == pytest.approx(afresh.evidence.totals.sum(), 0.03)
    assert len(named_pairs(replaced.run) ^ named_pairs(stepwise.run)) < 0.05 * len(
        afresh.evidence.keys
    )

    before, after = pair_set(stored.run.links()), pair_set(replaced.run.links())
    links = replaced.effects.links
    assert pair_set(links[links["change"] == "undone"]) == before - after != set()
    assert pair_set(links[links["change"] == "made"]) == after - before != set()
    assert changes.new_links == sum(not pair.isdisjoint(new["id"]) for pair in after)
    assert changes.stored_links_lost == len(before - after)
    assert summarise(replaced.run).links == len(after)


def test_twelve_monthly_extracts_end_as_a_fresh_linkage_does():
    files, rng = synthetic.two_files(4_000, seed=3), np.random.default_rng(3)
    true = [files.a.set_index("id", drop=False), files.b.set_index("id", drop=False)]
    # A tenth of the records first come with a wrong date and name, which later extracts correct.
    sent = [each.copy() for each in true]
    for each in sent:
        wrong = rng.random(len(each)) < 0.1
        for column in ("birth_date", "given_name"):
            each.loc[wrong, column] = rng.choice(each[column], wrong.sum())
    comes = [np.maximum(rng.integers(-24, 13, len(each)), 0) for each in true]
    goes = [rng.integers(1, 120, len(each)) for each in true]
    mended = [rng.integers(1, 16, len(each)) for each in true]

    def extract(side, month):
        is_there = (comes[side] <= month) & ((month < goes[side]) | (goes[side] <= comes[side]))
        records = pd.concat([true[side][is_there & (mended[side] <= month)], sent[side][is_there]])
        return records.drop_duplicates("id").reset_index(drop=True)

    registry, totals = registry_of(extract(0, 0), extract(1, 0)), np.zeros(3)
    first = registry.entities.table().set_index("id")["entity"]
    for month in range(1, 13):
        for side, to in enumerate("ab"):
            registry = registry.add(extract(side, month), to, mode="replace")
            totals += registry.changes.records, registry.changes.changed, registry.changes.deleted
    assert totals.min() > 400 and not registry.changes.notes

    a, b = extract(0, 12), extract(1, 12)
    truth = files.truth[files.truth["id_a"].isin(a["id"]) & files.truth["id_b"].isin(b["id"])]
    fresh = f1(link(a, b).links(), truth)
    assert fresh > 0.95 and f1(registry.run.links(), truth) > fresh - 0.005
    last = registry.entities.table().set_index("id")["entity"]
    stayed = first.index.intersection(last.index)
    leads_there = first[stayed].map(registry.entities.successor) == last[stayed]
    assert leads_there.mean() > 0.995


def test_a_preview_shows_the_changes_and_changes_nothing(stored, files):
    extract = files.b[2 : STORED + 3].copy()
    extract.loc[5, "surname"], extract.loc[7, ["surname", "town"]] = "Other", ["Else", ""]
    difference = stored.preview(extract, "b", mode="replace")
    counts, ids = difference.counts, files.b["id"]
    assert (counts.new, counts.changed, counts.deleted, counts.unchanged) == (3, 2, 2, STORED - 4)
    assert counts.by_column == {"surname": 2, "town": 1}
    assert difference.records.deleted.tolist() == ids[:2].tolist()
    assert difference.changed_values().to_numpy().tolist() == [
        [ids[5], "surname", files.b["surname"][5], "Other"],
        [ids[7], "surname", files.b["surname"][7], "Else"],
        [ids[7], "town", files.b["town"][7], ""],
    ]
    after = stored.apply(difference)
    assert stored.datasets[1].values.equals(files.b[:STORED])
    assert after.datasets[1].values.equals(extract.reset_index(drop=True))
    assert after.effects.rows.tolist() == [-1, -1, *range(STORED - 2)]
    with pytest.raises(InputError, match="Preview it again"):
        after.apply(difference)


def test_other_records_keep_their_numbers_and_their_links(stored, files):
    linked = stored.run.links()["id_b"][:10]
    after = stored.add(linked.to_frame("id"), "b", mode="delete")
    sources = after.run.evidence.sources
    live = np.flatnonzero(sources.is_live)
    assert len(live) == sum(sources.sizes) == 600 + STORED - 10
    assert after.run.roster.ids_of(live).equals(stored.run.roster.ids_of(live))
    assert pair_set(after.run.links()) == pair_set(stored.run.links()[10:])
    record = files.b.set_index("id").loc[linked[0]].to_dict()
    assert linked[0] in set(stored.search(record)["id"]) - set(after.search(record)["id"])
    assert not set(linked) & set(after.run.review_batch(500)["id_b"])
    assert not set(linked) & set(after.run.audit_sample(600)["id_b"])
    links = after.run.links(rows=True)
    assert after.datasets[1].ids[links["row_b"]].tolist() == links["id_b"].tolist()


def test_a_verdict_stands_unless_a_value_that_the_clerk_saw_has_changed(files):
    a, b = files.a, files.b.assign(remark="")
    stored = registry_of(a, b)
    pairs = stored.run.links()[:4]
    verdicts = pairs[["id_a", "id_b"]].assign(verdict="non_match", final=True)
    judged = stored.refit(verdicts)
    extract = b.set_index("id")
    extract.loc[pairs["id_b"][0], "town"] = "Seen"
    extract.loc[pairs["id_b"][1], "postcode"] = "HI1 1DD"
    extract.loc[pairs["id_b"][2], "remark"] = "seen, but not compared"
    extract = extract.drop(pairs["id_b"][3]).reset_index()
    shown = ["town", "remark"]
    after = judged.add(extract, "b", mode="replace", shown=shown)
    marked = after.effects.records.outdate(verdicts, shown)
    assert marked["outdated"].tolist() == [True, False, True, True]
    for run in (after.run, after.refit(marked).run):
        assert pair_set(run.links()) & pair_set(pairs) == pair_set(pairs.iloc[[0, 2]])
        assert pair_set(run.roster.pairs(run.tally.keys)) == pair_set(pairs[1:2])
        assert run.tally.given == 4


def test_verdicts_on_deleted_records_are_passed_over_but_unknown_ids_are_refused(stored, files):
    verdicts = answered(stored.run.review_batch(10), files.truth).drop_duplicates("id_b")
    after = stored.refit(verdicts).add(verdicts[:3].assign(id=verdicts["id_b"]), "b", mode="delete")
    for run in (after.run, stored_again(after).run, link(*stored_again(after).datasets)):
        assert pair_set(run.roster.pairs(run.refit(verdicts).tally.keys)) == pair_set(verdicts[3:])
    with pytest.raises(InputError, match="never-there"):
        after.refit(verdicts.assign(id_b="never-there"))


def test_a_column_that_is_not_compared_changes_no_pair(files):
    stored = registry_of(files.a, files.b.assign(extracted="May"))
    after = stored.add(files.b.assign(extracted="June"), "b", mode="replace")
    assert (
        after.changes.by_column == {"extracted": 600} and after.run.evidence is stored.run.evidence
    )
    assert (after.datasets[1].values["extracted"] == "June").all()
    same = after.add(files.b, "b", mode="update")
    assert (same.changes.changed, same.changes.skipped) == (0, 600)
    assert (same.datasets[1].values["extracted"] == "June").all()


def test_row_numbers_last_through_deletions(files):
    a, b = files.a.drop(columns="id"), files.b.drop(columns="id")
    stored = registry_of(a, b[:STORED])
    numbers = pd.DataFrame({"id": ["1", "7", str(STORED)]})
    after = stored_again(stored.add(numbers, "b", mode="delete")).add(b[STORED:], "b")
    expected = b.drop([0, 6, STORED - 1])
    assert after.datasets[1].ids.tolist() == [str(row + 1) for row in expected.index]
    links = after.run.links()
    links = {f"id_{x}": getattr(files, x)["id"][links[f"id_{x}"].astype(int) - 1] for x in "ab"}
    assert f1(links, files.truth) > 0.93
    with pytest.raises(InputError, match="row numbers for ids"):
        after.add(b, "b", mode="replace")


def test_a_list_of_ids_needs_no_header(stored, files, tmp_path):
    (path := tmp_path / "ids.csv").write_text("\n".join([*files.b["id"][:3], "absent"]))
    changes = stored.add(path, "b", mode="delete").changes
    assert (changes.deleted, changes.absent) == (3, 1)


def test_what_seems_to_be_the_wrong_file_is_refused(stored, files):
    b = files.b[:STORED]
    for batch, mode, words in (
        (b[:100], "replace", "lacks 440 of the 540 records"),
        (files.a, "delete", "has none of the ids"),
        (b, "delete", "without a record"),
        (b.drop(columns="id"), "delete", 'no column "id"'),
        (b.assign(sex=b["sex"].map({"M": "1"}).fillna("2")), "replace", "coded in the same way"),
        (b, "merge", "The modes are"),
    ):
        with pytest.raises(InputError, match=words):
            stored.add(batch, "b", mode=mode)
    assert stored.add(b[:100], "b", mode="replace", as_it_is=True).changes.deleted == 440
    assert stored.add(b[:100].assign(town="Newtown"), "b", mode="update").changes.changed == 100


def test_rules_follow_corrections():
    files = hospital_files()
    stored = registry_of(files.a, files.b, spec=spec_with(DIED, SAME_ID))
    ruled = stored.run.links().query("decision == 'rule'")
    extract = files.b[files.b["id"] != ruled["id_b"].iloc[0]].copy()
    extract.loc[extract["id"] == ruled["id_b"].iloc[1], "national_id"] = "N0"
    for after in (
        stored.add(extract, "b", mode="replace"),
        registry_of(files.a, extract, spec=stored.run.spec),
    ):
        links = stored_again(after).run.links()
        assert pair_set(links[links["decision"] == "rule"]) == pair_set(ruled[2:])


def test_a_batch_fits_nothing_and_gives_the_levels_of_the_whole_fields(stored, files, monkeypatch):
    run, _ = review(stored.run, files.truth, batches=2)
    monkeypatch.setattr(LarsenRubin, "fit", None)
    monkeypatch.setattr(LarsenRubin, "refit", None)
    before = replace(stored, run=run).add(files.b[STORED:-20], "b")
    before = before.add(files.b[:30].assign(address="1 New Road"), "b", mode="update")
    after = before.add(files.b[-20:], "b")
    assert after.run.scores.prior == pytest.approx(run.scores.prior)
    assert after.run.model.classes.m is run.model.classes.m

    evidence = after.run.evidence
    is_new = np.maximum(*evidence.records) >= before.run.evidence.sources.records
    new = replace(evidence, keys=evidence.keys[is_new], pattern_of=evidence.pattern_of[is_new])
    comparisons = comparisons_of(run.spec, after.fields, evidence.comparisons)
    assert (compare(comparisons, *split_keys(new.keys)) == new.patterns[new.pattern_of]).all()
    whole = measure_resemblance(new, after.fields, initial_log_odds(evidence))
    own = evidence.resemblance.among(np.isin(evidence.resemblance.keys, new.keys))
    assert len(own.keys) > 10 and own.whole == pytest.approx(whole.whole, abs=2e-3)


def test_new_pairs_get_what_the_verdicts_taught(files):
    """Here clerks hold that records of different towns never match."""
    stored, towns = (
        registry_of(files.a, files.b[:STORED]),
        pd.concat([files.a, files.b]).set_index("id")["town"],
    )
    links = stored.run.links()
    agree = towns[links["id_a"]].to_numpy() == towns[links["id_b"]].to_numpy()
    taught = stored.refit(links.assign(verdict=np.where(agree, "match", "non_match"), final=True))
    after = taught.add(files.b[STORED:], "b").run
    is_new = after.history.batch_of(after.evidence.resemblance.keys) > 0
    terms = after.model.correction.terms[is_new].astype(float)
    refitted = after.first.refit(after.tally.labels(after.evidence.keys)).model
    assert np.corrcoef(terms, refitted.correction.terms[is_new])[0, 1] > 0.9


def test_a_model_that_the_records_have_outgrown_is_fitted_again(files):
    small = registry_of(files.a, files.b[:30])
    grown = small.add(files.b[30:], "b")
    assert "fitted again" in grown.changes.notes[-1]
    assert (
        f1(grown.run.links(), files.truth) > f1(link(files.a, files.b).links(), files.truth) - 0.02
    )
    shrunk = grown.add(files.b[:300], "b", mode="replace")
    truth = files.truth[files.truth["id_b"].isin(files.b["id"][:300])]
    assert "fitted again" in shrunk.changes.notes[-1] and f1(shrunk.run.links(), truth) > 0.93


@pytest.mark.parametrize("method", ["frequency", "hit-miss", "bayes"])
def test_other_methods_take_corrections_too(method):
    files = synthetic.two_files(200)
    sampler = {"sampler": {"chains": 2, "draws": 20, "burn_in": 10}} if method == "bayes" else {}
    stored = registry_of(files.a, files.b[:170], spec=Spec.from_dict({"method": method, **sampler}))
    extract = next_extract(files.b[:170], files.b[170:], np.random.default_rng(0))[-1]
    after = stored_again(stored.add(extract, "b", mode="replace"))
    assert f1(after.run.links(), files.truth[files.truth["id_b"].isin(extract["id"])]) > 0.93


def test_a_stored_fit_with_a_pair_of_a_deleted_record_is_refused(stored, files):
    run = stored.add(files.b[:5], "b", mode="delete").run
    evidence = replace(stored.run.evidence, sources=run.evidence.sources)
    storage.save_first_fit(
        replace(run, first=replace(run.first, evidence=evidence), history=None),
        file := io.BytesIO(),
    )
    with pytest.raises(InputError, match="damaged"):
        storage.load_first_fit(io.BytesIO(file.getvalue()), None)


def test_a_reopened_registry_remembers_what_was_deleted(stored, files):
    after = stored.erase("b", files.b["id"][:2])
    reopened = Registry.of(after.run, files.a, files.b[2:STORED])
    assert reopened.add(files.b, "b", mode="replace").changes.withheld == 2
