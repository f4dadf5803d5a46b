"""A refit's links, entities and model come back from the little that it stores."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from linkage_core import link, synthetic
from linkage_core.linkage import refits
from linkage_core.linkage.entities.table import Entities
from linkage_core.models.protocol import Fitted
from linkage_core.reading.record_store import write_links


@pytest.fixture(scope="module", params=[1, 2, 3])
def runs(request):
    """A first fit, and a refit that loses some of its links and gains others."""
    files = synthetic.two_files(400, seed=1)
    tables = [files.a, files.b, files.b[::2]][: request.param]
    if request.param == 1:
        tables = [pd.concat([files.a, files.b.assign(id="b" + files.b["id"])])]
    first = link(*tables)
    links = first.links()
    gained = links[10:12].assign(id_b=links["id_b"][:2].array, verdict="match")
    if "source_b" in links:
        gained["source_b"] = links["source_b"][:2].array
    verdicts = pd.concat([links[:4].assign(verdict="non_match"), gained]).assign(final=True)
    run = first.refit(verdicts)
    assert set(run.link_keys) - set(first.link_keys) and set(first.link_keys) - set(run.link_keys)
    return first, run


def read_back(links, run, columns=None):
    whole, changes = io.BytesIO(), io.BytesIO()
    pq.write_table(pa.Table.from_pandas(links, preserve_index=False), whole)
    refits.write_link_changes(run, refits.link_keys(run, links), changes)
    return pa.concat_tables(refits.read_links(whole, changes, columns)).to_pandas()


@pytest.mark.parametrize("group", [1, 7, 10_000])
@pytest.mark.parametrize("kept", [slice(None), slice(0), slice(50, 60)])
def test_links_come_back_from_any_that_are_stored_whole(runs, monkeypatch, group, kept):
    monkeypatch.setattr(refits, "GROUP_LINKS", group)
    whole, wanted = runs[0].links(rows=True)[kept], runs[1].links(rows=True)
    pd.testing.assert_frame_equal(read_back(whole, runs[1]), wanted, check_exact=True)
    rows = read_back(whole, runs[1], refits.ROWS)
    pd.testing.assert_frame_equal(rows, wanted.filter(refits.ROWS))


def test_links_are_the_same_in_parts(runs, monkeypatch):
    whole = runs[1].links(rows=True)
    monkeypatch.setattr("linkage_core.linkage.run.PART_LINKS", 50)
    write_links(runs[1].links_in_parts(rows=True), file := io.BytesIO())
    assert len(whole) > 100 and pd.read_parquet(file).equals(whole)


def test_many_links_keep_six_decimals(runs, monkeypatch):
    monkeypatch.setattr(refits, "EXACT_UP_TO", 10)
    found = read_back(runs[0].links(rows=True), runs[1])
    pd.testing.assert_frame_equal(found, runs[1].links(rows=True).round(6), check_exact=True)


def test_entities_come_back_with_their_history(runs):
    first, run = runs
    tables = [Entities.of(first.roster, first.link_keys)]
    for each in (run, first, run):
        tables.append(Entities.of(each.roster, each.link_keys, tables[-1]))
    refits.write_entity_changes(tables[3], tables[1], file := io.BytesIO())
    found = refits.read_entity_changes(tables[1], io.BytesIO(file.getvalue()))
    assert found.table().equals(tables[3].table()) and found.history().equals(tables[3].history())
    assert np.array_equal(found.former, tables[3].former) and found.issued == tables[3].issued


def test_a_lean_model_is_completed_and_the_stored_links_stand(runs):
    run = runs[1]
    lean = replace(run, fitted=Fitted(run.evidence, refits.lean_model(run.model)))
    links = run.links(rows=True)
    assert refits.completed(lean, links).links(rows=True).equals(links)
    if len(run.roster.ids) == 2:
        fewer = links.drop(index=links.index[links["decision"] == "automatic"][:1])
        found = refits.completed(lean, fewer).links()
        assert found["id_a"].tolist() == fewer["id_a"].tolist()
