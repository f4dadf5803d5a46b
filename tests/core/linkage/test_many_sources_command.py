"""`linkclerk link` with four files that are each written in their own way."""

import pandas as pd
import pytest
from click.testing import CliRunner

from linkage_core import synthetic
from linkweb.cli import link as commands
from tests.support.scoring import f1, pair_set

MADE = synthetic.many_files([300, 250, 200, 150], repeats=[0, 0, 0, 0.3], seed=4)
FILES = "a.csv b.csv c.txt d.parquet --id id --id id --id ref --id id"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, b, c, d = MADE.files
    a.to_csv("a.csv", index=False)
    b.drop(columns="town").to_csv("b.csv", index=False)
    c.rename(columns={"id": "ref"}).to_csv("c.txt", sep="|", index=False, encoding="utf-16")
    d.assign(source="ward").to_parquet("d.parquet")


def link(arguments):
    return CliRunner().invoke(commands.link, arguments)


def read(name):
    return pd.read_csv(name, dtype=str, keep_default_na=False)


def test_links_records_and_spec_are_written():
    assert not link(f"{FILES} --out links.csv --records all.csv --write-spec spec.toml").exit_code
    links, records = read("links.csv"), read("all.csv")
    assert f1(links, MADE.truth) > 0.97
    assert records["id"].tolist() == pd.concat(MADE.files)["id"].tolist()
    assert (records["source"] == records["id"].str[0].str.lower()).all()
    together = records.merge(records, on="cluster", suffixes=("_a", "_b")).query("id_a < id_b")
    assert pair_set(together) == pair_set(links)
    assert not link("a.csv b.csv c.txt d.parquet --spec spec.toml --out again.csv").exit_code
    assert read("again.csv").equals(links)


def test_verdicts_and_duplicates_are_heeded():
    pair = MADE.truth.head(1).assign(verdict="non_match", final=True)
    pair.to_csv("verdicts.csv", index=False)
    assert not link(f"{FILES} --out links.csv --verdicts verdicts.csv --duplicates no").exit_code
    links = read("links.csv")
    assert (links["source_a"] != links["source_b"]).all() and not pair_set(pair) & pair_set(links)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--encoding utf-8 --encoding utf-16", "once for all 4 files, or once for each"),
        ("--method em", "takes two files at most"),
        ("--duplicates yes --cardinality one-to-one", "contradicts"),
    ],
)
def test_options_that_do_not_suit_the_files_are_refused(options, words):
    reply = link(f"{FILES} --out links.csv {options}")
    assert reply.exit_code and words in reply.output
