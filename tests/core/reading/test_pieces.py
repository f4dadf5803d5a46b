"""A large file is read in pieces. Where it is cut must not show."""

import csv
import io

import numpy as np
import pytest

from linkage_core import InputError
from linkage_core.base.resources import resources
from linkage_core.reading import pieces, quoting

CELLS = ["Ann", "", "Peña", "a,b", 'say "so"', "two\nlines", "\r\n\r\nmore\n", '"']


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 50)
    monkeypatch.setattr(quoting, "FEW_LINES", 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_values_with_quotes_and_line_breaks_survive_any_cut(read, encoding, end):
    rng = np.random.default_rng(0)
    rows = [[f"r{n}", "Jo", *(CELLS[at] for at in rng.integers(8, size=2))] for n in range(300)]
    lines = []
    for row in [["id", "name", "town", "remark"], *rows]:
        csv.writer(text := io.StringIO()).writerow(row)
        lines.append(text.getvalue().removesuffix("\r\n"))
    with resources(threads=2, memory_gb=1):
        dataset = read(end.join(lines).encode(encoding), encoding=encoding)
    assert dataset.values.to_numpy().tolist() == rows


@pytest.mark.parametrize("odd", ["x,Jo", "x,Jo,Ely,more", 'x,"Jo,Ely'])
def test_a_bad_row_in_a_later_piece_is_named_by_its_row_in_the_file(read, odd):
    rows = ["id,name,town", *(f"r{n},Ann,Leeds" for n in range(400))]
    rows[150] = odd
    dataset = read("\n".join(rows), skip_bad_rows=True)
    assert (len(dataset), [row.number for row in dataset.bad_rows]) == (399, [151])


def test_a_byte_of_another_encoding_in_a_later_piece_is_named_by_its_line(read):
    rows = [b"id,name", *(b"r%d,Ann" % n for n in range(400))]
    rows[150] = b"x,J\x81"
    with pytest.raises(InputError, match="line 151"):
        read(b"\n".join(rows), encoding="cp1252")
