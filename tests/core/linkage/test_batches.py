import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from linkage_core import (
    FileSpec,
    InputError,
    Registry,
    ReviewRules,
    Spec,
    link,
    read_dataset,
    synthetic,
)
from linkage_core.base.arrays import split_keys
from linkage_core.cleaning import clean_field
from linkage_core.comparing.levels import Comparison
from linkage_core.explaining.waterfall import explain_pair
from linkage_core.linkage.batches.respelling import respelled
from linkage_core.linkage.storage import save_first_fit
from linkage_core.spec import FieldSpec
from tests.support.scoring import answered, can_be_told, f1, pair_set, review
from tests.support.storing import load_current

STORED = 450
DATE = "birth_date"


@pytest.fixture(scope="module")
def files():
    made = synthetic.two_files(600, noise=3.5)
    day_first = made.b[DATE].str.replace(r"^(\d+)-(\d+)-(\d+)$", r"\3/\2/\1", regex=True)
    return replace(made, b=made.b.assign(**{DATE: day_first}))


@pytest.fixture(scope="module")
def stored(files):
    a, b = files.a, files.b[:STORED]
    return Registry.of(link(a, b), a, b)


@pytest.fixture(scope="module")
def batch(files):
    return files.b[STORED:].reset_index(drop=True)


@pytest.fixture(scope="module")
def grown(stored, batch):
    return stored.add(batch, "b")


@pytest.fixture(scope="module")
def people():
    records, truth = synthetic.one_file(400, noise=2)
    return Registry.of(link(records[:400]), records[:400]), records, truth


def levels_by_pair(run):
    pairs = run.roster.pairs(run.evidence.keys)[["id_a", "id_b"]]
    comparisons, patterns = run.evidence.comparisons, run.evidence.patterns[run.evidence.pattern_of]
    # Stored pairs keep the class of frequency in which the fit found their value.
    labels = {s.name: np.array([x.split(",")[0] for x in s.labels]) for s in comparisons}
    levels = {name: labels[name][at] for name, at in zip(labels, patterns.T, strict=True)}
    return pairs.assign(found_by=run.evidence.found_by, **levels).set_index(["id_a", "id_b"])


def shares_of_levels(run):
    """With the exact ones as one."""
    both = zip(run.evidence.comparisons, run.evidence.shares, strict=True)
    return [np.append(x[: own.exact_count + 1].sum(), x[own.exact_count + 1 :]) for own, x in both]


def assert_as_at_once(grown, at_once):
    own, theirs = levels_by_pair(grown), levels_by_pair(at_once)
    # A record's nearest neighbours, and how rare a trigram is, change as records come.
    # So do the parts of a block that is split.
    by_keys = sum(
        1 << bit
        for bit, each in enumerate(grown.spec.passes)
        if not (each.neighbours or each.largest)
    )
    found = [(x["found_by"] & by_keys).loc[lambda bits: bits > 0] for x in (own, theirs)]
    assert len(found[0]) and found[0].equals(found[1])
    both = theirs.index.intersection(own.index)
    assert len(both) > 0.99 * len(theirs)
    differs = (own.loc[both] != theirs.loc[both]).mean()
    weighted = [c.name for c in grown.spec.comparisons if "tfidf" in " ".join(c.levels)]
    assert differs[weighted].max() < 0.02
    assert not differs.drop([*weighted, "found_by"]).any()
    assert grown.evidence.totals.sum() == pytest.approx(grown.evidence.sources.all_pairs, rel=0.02)
    for one, other in zip(*map(shares_of_levels, (grown, at_once)), strict=True):
        assert one == pytest.approx(other, rel=0.15, abs=3e-4)
    # Stored pairs keep the odds that the smaller files gave them, so the doubtful may differ.
    assert f1(grown.links(), at_once.links()) > 0.96


def test_only_the_pairs_of_the_batch_are_compared(stored, batch, monkeypatch):
    seen, levels = [], Comparison.levels
    spy = lambda self, left, right: seen.append((left, right)) or levels(self, left, right)  # noqa: E731
    monkeypatch.setattr(Comparison, "levels", spy)
    grown = stored.add(batch[:30], "b")
    is_new = grown.run.history.arrival == 1
    assert is_new.sum() == 30 and grown.changes.pairs_compared > 30
    assert sum(len(left) for left, _ in seen) > grown.changes.pairs_compared
    assert all((is_new[left] | is_new[right]).all() for left, right in seen)


def test_batches_to_both_files_give_what_linking_at_once_does(files):
    a, b = files.a[:500], files.b[:STORED]
    grown = Registry.of(link(a, b), a, b).add(files.b[STORED:], "b").add(files.a[500:], "a")
    assert_as_at_once(grown.run, link(files.a, files.b, spec=grown.run.spec))
    assert grown.starts == ((500,), (STORED,))


def test_a_batch_changes_no_records_number_and_no_pairs_name(people):
    stored, records, _ = people
    grown = stored.add(records[400:].assign(id="0" + records["id"]))
    keys = stored.run.evidence.keys
    assert grown.run.roster.pairs(keys).equals(stored.run.roster.pairs(keys))
    links = grown.run.links()
    assert links["id_a"].str.startswith("0").any() and (links["id_a"] < links["id_b"]).all()
    assert (grown.run.roster.keys_of(links) == np.sort(grown.run.link_keys)).all()
    reopened = Registry.of(grown.run, grown.datasets[0])
    for name, field in grown.fields.items():
        assert (reopened.fields[name].codes == field.codes).all()


def test_a_deduplication_grows_as_if_it_were_made_at_once(people):
    stored, records, truth = people
    grown = stored.add(records[400:460]).add(records[460:])
    at_once = link(records, spec=grown.run.spec)
    assert_as_at_once(grown.run, at_once)
    assert f1(grown.run.links(), truth) > f1(at_once.links(), truth) - 0.01


def test_clusters_keep_their_ids_when_a_fuller_record_joins(people):
    stored, records, _ = people
    gappy = records[:400][(records[:400] == "").any(axis=1)][:5]
    fuller = gappy.assign(id=[f"A{n}" for n in range(5)]).replace("", "1")
    grown = stored.add(fuller)
    before, after = (x.clusters().set_index("id")["cluster"] for x in (stored, grown))
    assert after[fuller["id"]].tolist() == before[gappy["id"]].tolist()
    changed = before.index[before != after[before.index]]
    assert grown.renamed["id"].tolist() == changed.tolist() and len(changed) <= 2


def test_a_batch_changes_no_link_among_records_that_it_has_nothing_to_do_with(people):
    stored, _, _ = people
    strangers, _ = synthetic.one_file(300, noise=5, seed=7)
    grown = stored.add(strangers, id_prefix="new-", as_it_is=True)
    evidence, scores = grown.run.evidence, grown.run.scores
    is_stored = grown.run.history.batch_of(evidence.keys) == 0
    before = stored.run.scores.log_odds(stored.run.evidence)
    assert np.abs(grown.run.model.score(evidence).log_odds(evidence)[is_stored] - before).max() > 1
    assert scores.log_odds(evidence)[is_stored] == pytest.approx(before, abs=1e-4)
    assert pair_set(stored.run.links()) <= pair_set(grown.run.links())


def test_a_record_that_joins_two_clusters_retires_one_id(people):
    stored, records, _ = people
    sizes = stored.clusters()["cluster"].value_counts()
    one, other = sizes.index[sizes == 1][:2]
    grown = stored.add(records[records["id"] == one].assign(id="A0"))
    verdicts = pd.DataFrame({"id_a": "A0", "id_b": [one, other], "verdict": "match", "final": True})
    names = grown.refit(verdicts).clusters().set_index("id")["cluster"]
    assert set(names[["A0", one, other]]) in ({one}, {other})


def test_after_a_finished_review_only_new_doubts_are_asked(stored, batch, files):
    rules = ReviewRules(stop_window=4, stop_rate=1, target_fmr=1e-5, target_missed_match_rate=1e-5)
    run, verdicts = review(stored.run, files.truth, batches=9, size=4, rules=rules)
    assert run.stop_reason == "rate_fell_off" and run.decisions.work_left > 5
    grown = replace(stored, run=run).add(batch, "b").run
    assert not grown.finished
    asked = grown.review_batch(1000)
    assert len(asked) and asked["id_b"].isin(batch["id"]).all()

    links = grown.links()
    by_clerks = pair_set(links[links["decision"] == "clerk"])
    assert by_clerks == pair_set(verdicts[verdicts["verdict"] == "match"])

    file = io.BytesIO()
    save_first_fit(grown, file)
    first = load_current(io.BytesIO(file.getvalue()))
    assert first.refit(verdicts).review_batch(1000).equals(grown.refit(verdicts).review_batch(1000))
    assert first.refit(verdicts).review_batch(1000)["id_b"].isin(batch["id"]).all()
    withdrawn = pair_set(first.refit(verdicts[:0]).review_batch(1000))
    assert withdrawn & pair_set(verdicts)
    resumed = first.refit(verdicts, ReviewRules(min_verdicts=99)).review_batch(20)
    assert not resumed["id_b"].isin(batch["id"]).all()


def test_during_review_the_stored_doubts_stay_open(stored, grown, batch):
    assert not stored.run.finished
    assert set(grown.run.review_batch(1000)["id_b"].isin(batch["id"])) == {True, False}


def test_an_audit_does_not_speak_for_a_batch_that_it_has_not_reached(stored, grown, files):
    earlier = answered(stored.run.audit_sample(120), files.truth)
    assert "has not reached" in grown.run.quality(earlier).warnings[0]

    more = grown.extend_audit(earlier)
    assert more["task"].nunique() == 40 and more["id_b"].isin(files.b["id"][STORED:]).all()
    quality = grown.run.quality(pd.concat([earlier, answered(more, files.truth)]))
    assert not any("has not reached" in warning for warning in quality.warnings)
    truth = can_be_told(files.truth, files.a, files.b, grown.run)
    links, true, covered = pair_set(grown.run.links()), pair_set(truth), 0
    for seed in range(10):
        before = answered(stored.run.audit_sample(120, seed), truth)
        after = answered(grown.extend_audit(before, seed), truth)
        rates = grown.run.quality(pd.concat([before, after]))
        fmr, missed = rates.fmr, rates.missed_match_rate
        covered += fmr.low <= len(links - true) / len(links) <= fmr.high
        covered += missed.low <= len(true - links) / len(true) <= missed.high
    assert covered >= 17
    # Were every link of the batch false, the estimate would be their share of all the links.
    wrong = grown.run.quality(pd.concat([earlier, more.assign(verdict="non_match")]))
    share = grown.changes.new_links / len(links)
    assert wrong.fmr.estimate == pytest.approx(share, abs=0.08)


def test_columns_may_come_in_another_order_and_under_other_names(stored, grown, batch):
    first = batch.columns[1]
    sent = batch.rename(columns={first: "Other"}).rename(columns=str.upper).assign(remark="x")
    sent = sent[sent.columns[::-1]]
    with pytest.raises(InputError, match=f'lacks "{first}".*"OTHER"'):
        stored.add(sent, "b")
    renamed = stored.add(sent, "b", rename={"OTHER": first})
    assert renamed.datasets[1].values.equals(grown.datasets[1].values)
    assert '"remark"' in renamed.changes.notes[0]
    lacking = stored.add(sent, "b", as_it_is=True)
    assert (lacking.datasets[1].values[first][STORED:] == "").all()


def test_dates_in_another_order_are_read_rightly_now_and_in_any_rerun(stored, grown, batch):
    turned = batch[DATE].str.replace(r"^(\d+)/(\d+)/", r"\2/\1/", regex=True)
    assert (turned != batch[DATE]).mean() > 0.8
    other = stored.add(batch.assign(**{DATE: turned}), "b")
    assert "another order" in other.changes.notes[0]
    [name] = [field.name for field in stored.run.spec.fields if field.kind == "date"]
    rerun = Registry.of(other.run, *other.datasets)
    for found in (other.fields[name], rerun.fields[name]):
        assert found.values.equals(grown.fields[name].values)
        assert (found.codes == grown.fields[name].codes).all()


def test_a_lone_date_is_read_as_the_stored_ones_unless_its_order_is_given(stored, batch):
    sent = batch[:1].assign(**{DATE: "03/04/1950"})
    for order, kept in ((None, "03/04/1950"), ("month-first", "1950-03-04")):
        grown = stored.add(sent, "b", settings=FileSpec(date_order=order))
        assert grown.datasets[1].values[DATE].iloc[-1] == kept


def test_stored_ids_may_come_again_only_with_their_values(stored, grown, batch, files):
    extract = stored.add(files.b, "b")
    assert (extract.changes.records, extract.changes.skipped) == (len(batch), STORED)
    with pytest.raises(InputError, match="Nothing was added"):
        grown.add(batch, "b")
    with pytest.raises(InputError, match="sent before"):
        grown.add(batch, "b", id_prefix="again-")
    clashing = batch.assign(id=files.b["id"][: len(batch)])
    with pytest.raises(InputError, match=f'"{files.b["id"][0]}" has other values.*prefix'):
        stored.add(clashing, "b")
    prefixed = stored.add(clashing, "b", id_prefix="march-")
    assert prefixed.datasets[1].ids[STORED] == f"march-{files.b['id'][0]}"


def test_row_numbers_go_on_from_the_stored_ones(people):
    _, records, truth = people
    bare = records.drop(columns="id")
    stored = Registry.of(link(bare[:400]), bare[:400])
    grown = stored.add(bare[400:])
    assert f"ids 401 to {len(bare)}" in grown.changes.notes[-1]
    links = grown.run.links()[["id_a", "id_b"]].map(lambda row: records["id"][int(row) - 1])
    assert f1(links, truth) > f1(link(records).links(), truth) - 0.02
    assert (np.diff(grown.run.evidence.keys) > 0).all()
    assert np.less(*split_keys(grown.run.evidence.keys)).all()
    with pytest.raises(InputError, match="sent before"):
        grown.add(bare[400:])


def test_what_would_spoil_the_linkage_is_refused(stored, batch, files):
    with pytest.raises(InputError, match=r'"sex" of The batch has values such as "[12]"'):
        stored.add(batch.assign(sex=batch["sex"].map({"M": "1"}).fillna("2")), "b")
    with pytest.raises(InputError, match="which file"):
        stored.add(batch)
    with pytest.raises(InputError, match="not the records of this run"):
        Registry.of(stored.run, files.a, files.b)
    tight = replace(stored.run, spec=stored.run.spec.overridden(pair_budget=5))
    with pytest.raises(InputError, match="pairs of this batch"):
        replace(stored, run=tight).add(batch, "b")


def test_codes_that_passed_through_a_spreadsheet_are_mended():
    stored = pd.Series([f"{n * 37:05}" for n in range(50)], dtype="str")
    dataset = read_dataset(stored.to_frame("postcode"))
    [cleaner] = clean_field(FieldSpec("postcode", "postcode", ("postcode",)), [dataset]).cleaners
    sent = pd.DataFrame({"postcode": ["1234.0", "54321.0", ""]}, dtype="str")
    mended, [note] = respelled(sent, dataset, {"postcode": cleaner}, None, "march.csv")
    assert mended["postcode"].tolist() == ["01234", "54321", ""] and '"1234.0" as "01234"' in note


def test_dates_whose_order_nothing_shows_are_refused(stored, files):
    sent = files.a[:1].assign(id="new", **{DATE: "03/04/1950"})
    with pytest.raises(InputError, match="Set the batch’s date order"):
        stored.add(sent, "a")
    with pytest.raises(InputError, match="Write them as the stored ones"):
        stored.add(sent.assign(**{DATE: "18356"}), "a")


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "frequency", "kept_pairs": 3_000},
        {"method": "bayes", "sampler": {"chains": 2, "draws": 20, "burn_in": 10}},
    ],
)
def test_other_methods_take_a_batch_too(settings):
    files = synthetic.two_files(200)
    a, b = files.a, files.b[:150]
    stored = Registry.of(link(a, b, spec=Spec.from_dict(settings)), a, b)
    grown = stored.add(files.b[150:], "b")
    assert grown.run.spec == stored.run.spec and f1(grown.run.links(), files.truth) > 0.95
    passes = [np.bitwise_or.reduce(x.run.evidence.found_by) for x in (stored, grown)]
    assert passes[0] == passes[1]


def test_a_waterfall_says_which_pairs_keep_their_odds_from_before_the_batch(grown):
    run = grown.run
    links, levels = run.decisions.resolution.link_keys, run.model.levels(run.evidence)
    for batch, last_steps in ((0, ["Held", "Other pairs"]), (1, ["Other pairs"])):
        key = links[run.history.batch_of(links) == batch][0]
        names = [step.name for step in explain_pair(run, key, levels, list).steps]
        assert names[names.index("Fields together") + 1 :] == last_steps


def test_a_batch_replaces_the_note_on_the_choice_of_model():
    files = synthetic.two_files(100)
    spec = Spec.from_dict({"model": {"choice": "kullback-leibler"}})
    stored = files.a, files.b[:60]
    grown = Registry.of(link(*stored, spec=spec), *stored).add(files.b[60:], "b")
    assert sum("Kullback–Leibler" in note for note in grown.run.notes) == 1
