"""Each file is read back by another library than the one that wrote it."""

import re
import subprocess

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from click.testing import CliRunner

import linkage_core
from linkage_core import InputError, synthetic, write_file
from linkweb.cli import linkclerk
from tests.support.servers import program

HEADERS = [
    *("birth date", "birth_date", "Birth_Date", "birth-date", "1st", "if", "WITH", "str12", "_n"),
    *("名字", "città", "µg", "x" * 70 + "a", "x" * 70 + "b", "名" * 50 + "一", "名" * 50 + "二"),
]
TEXTS = ["007", "", "Zoë 王小明 🙂", "é" * 1_100, "中" * 3_000 + "end"]


def read_stata(path):
    table, about = pyreadstat.read_dta(str(path))
    return table, about.column_labels


def read_spss(path):
    """By PSPP, which shares no code with the writer."""
    convert, text = program("pspp-convert"), path.with_suffix(".csv")
    done = subprocess.run([convert, path, text], check=True, capture_output=True)
    assert not done.stderr
    table = pd.read_csv(text, dtype=str, keep_default_na=False).map(str.rstrip)
    return table, pyreadstat.read_sav(str(path), metadataonly=True)[1].column_labels


READERS = {"dta": read_stata, "sav": read_spss}


@pytest.mark.parametrize("suffix", READERS)
def test_names_are_mended_and_text_survives(suffix, tmp_path):
    table = pd.DataFrame({header: np.roll(TEXTS, at) for at, header in enumerate(HEADERS)})
    write_file(path := tmp_path / f"out.{suffix}", [table[:0], table[:2], table[2:]])
    found, labels = READERS[suffix](path)
    assert found.to_numpy().tolist() == table.to_numpy().tolist()
    assert all(map(str.startswith, HEADERS, labels)) and labels[:12] == HEADERS[:12]
    names = list(found)
    assert names[0][:-1] == "birth_date_" and names[1] == "birth_date"
    assert names[9:11] == ["名字", "città"]
    assert all(re.fullmatch(r"[^\W\d_]\w*", name) for name in names)
    if suffix == "dta":
        assert max(map(len, names)) == 32 and not {"if", "str12"} & {*names}
    else:
        assert max(len(name.encode()) for name in names) == 64 and "WITH" not in names
        assert len({name.casefold() for name in names}) == len(HEADERS)


@pytest.mark.parametrize("suffix", READERS)
def test_numbers_stay_numbers_unless_they_would_lose_digits(suffix, tmp_path):
    columns = {"p": [0.1234567891, np.inf], "n": pd.array([3, None]), "is": [True, False]}
    table = pd.DataFrame(columns | {"big": [2**62 + 1, 1]})
    write_file(path := tmp_path / f"out.{suffix}", table)
    found = getattr(pyreadstat, f"read_{suffix}")(str(path))[0].fillna(-1)
    assert found.to_numpy().tolist() == [[0.1234567891, 3, 1, str(2**62 + 1)], [-1, -1, 0, "1"]]
    write_file(path, table[:0])
    assert READERS[suffix](path)[0].shape == (0, 4)


def test_a_text_too_long_for_spss_is_refused_and_the_earlier_file_stays(tmp_path):
    (path := tmp_path / "out.sav").write_text("earlier")
    with pytest.raises(InputError, match='"note" has a value longer'):
        write_file(path, pd.DataFrame({"note": ["中" * 11_000]}))
    assert path.read_text() == "earlier"


def test_the_command_writes_both_and_refuses_other_endings_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people = synthetic.one_file(100)[0]
    people.assign(id=[f"{n:05}" for n in range(len(people))]).to_csv("a.csv", index=False)
    command = "link a.csv --out links.dta --entities entities.sav --records records.sav"
    assert CliRunner().invoke(linkclerk, command).exit_code == 0
    run = linkage_core.link("a.csv")
    assert read_stata("links.dta")[0].to_dict() == run.links().to_dict()
    assert read_spss(tmp_path / "entities.sav")[0].to_dict() == run.entities().astype(str).to_dict()
    assert len(read_spss(tmp_path / "records.sav")[0]) == len(people)
    monkeypatch.setattr(linkage_core, "link", None, raising=False)
    for ending in (".rds", ".tsv", ".sas7bdat"):
        result = CliRunner().invoke(linkclerk, f"link a.csv --out links{ending}")
        assert f"writes no {ending} files" in result.stderr
