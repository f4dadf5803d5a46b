import mmap
import tempfile
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from linkage_core import InputError
from linkage_core.base.resources import resources
from linkage_core.base.spilling import on_disk, release, spilled

TIGHT = 0.01


@dataclass(frozen=True)
class Held:
    numbers: np.ndarray
    table: pd.DataFrame


def held():
    numbers = np.arange(200_001, dtype=np.int32)
    return Held(numbers, pd.DataFrame({"text": pd.Series(numbers).astype("str") + "é"}))


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(getattr(array, "obj", None), mmap.mmap)


def test_nothing_goes_to_disk_without_a_limit_or_under_a_generous_one():
    value = held()
    assert spilled(value) is value
    with resources(memory_gb=1_000):
        assert spilled(value) is value


def test_a_spilled_value_is_equal_and_leaves_no_file_to_open(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with resources(memory_gb=TIGHT):
        value = spilled(held())
        value.numbers[7] = -1
        release()
    assert is_mapped(value.numbers)
    assert value.numbers[6:9].tolist() == [6, -1, 8]
    pd.testing.assert_frame_equal(value.table, held().table)
    assert not list(tmp_path.iterdir())


def test_what_lies_on_disk_already_is_not_written_again():
    first = on_disk(held())
    second, new = on_disk((first, np.arange(100_000)))
    assert np.shares_memory(first.numbers, second.numbers) and is_mapped(new)
    del first
    assert second.numbers[-1] == 200_000 and second.table["text"].iloc[-1] == "200000é"


def test_a_folder_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with (
        resources(memory_gb=TIGHT),
        pytest.raises(InputError, match=r"gone, which cannot be written"),
    ):
        spilled(held())
