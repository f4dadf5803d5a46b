"""Runs and models as NumPy archives: a JSON header that points to plain arrays. No pickle."""

from dataclasses import dataclass
from typing import IO, Any, TypeVar

import msgspec
import numpy as np
import pandas as pd

from linkage_core.errors import check_format
from linkage_core.evidence import Evidence
from linkage_core.growing.intake import Intake
from linkage_core.models import find_method
from linkage_core.models.protocol import Model
from linkage_core.review.tally import count_verdicts
from linkage_core.roster import Roster
from linkage_core.run import Run
from linkage_core.spec import Spec
from linkage_core.texts import as_arrow, from_bytes, text_bytes
from linkage_core.work import Partition, Work

FORMAT = 1

Stored = TypeVar("Stored")


@dataclass(frozen=True)
class _FirstFit:
    spec: Spec
    seed: int
    notes: tuple[str, ...]
    roster: Roster
    evidence: Evidence
    intake: Intake | None


def save_first_fit(run: Run, file: IO[bytes]) -> None:
    """All that a refit needs. Verdicts are not part of it."""
    first = _FirstFit(run.spec, run.seed, run.notes, run.roster, run.evidence, run.intake)
    _write(file, first=first, model=run.first_model)


def load_first_fit(file: IO[bytes]) -> Run:
    with _open(file) as archive:
        first = _read(archive, "first", _FirstFit)
        model = _read(archive, "model", find_method(first.spec.method))
    tally = count_verdicts(None, first.roster)
    return Run(**vars(first), first_model=model, model=model, tally=tally)


def save_model(model: Model, file: IO[bytes]) -> None:
    _write(file, model=model)


def load_model(file: IO[bytes], method: str | None) -> Model:
    with _open(file) as archive:
        return _read(archive, "model", find_method(method))


def save_work(work: Work, file: IO[bytes]) -> None:
    _write(file, work=work)


def load_work(file: IO[bytes]) -> Work:
    with _open(file) as archive:
        return _read(archive, "work", Work)


def save_partition(partition: Partition, file: IO[bytes]) -> None:
    _write(file, partition=partition)


def load_partition(file: IO[bytes]) -> Partition:
    with _open(file) as archive:
        return _read(archive, "partition", Partition)


def _write(file: IO[bytes], **parts: object) -> None:
    arrays: dict[str, Any] = {"format": np.array(FORMAT)}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, pd.Index | pd.Series):
            return list(map(set_aside, text_bytes(as_arrow(value))))
        name = f"array{len(arrays)}"
        arrays[name] = value
        return name

    for name, part in parts.items():
        arrays[name] = np.frombuffer(msgspec.json.encode(part, enc_hook=set_aside), np.uint8)
    np.savez(file, allow_pickle=False, **arrays)


def _open(file: IO[bytes]) -> np.lib.npyio.NpzFile:
    archive: np.lib.npyio.NpzFile = np.load(file, allow_pickle=False)
    check_format(int(archive["format"]), FORMAT, "run")
    return archive


def _read(archive: np.lib.npyio.NpzFile, name: str, kind: type[Stored]) -> Stored:
    def fetch(wanted: type, pointer: Any) -> Any:
        if wanted not in (pd.Index, pd.Series):
            return archive[pointer]
        data, starts = (archive[name] for name in pointer)
        return wanted(from_bytes(data, starts), dtype="str")

    return msgspec.json.decode(archive[name].tobytes(), type=kind, dec_hook=fetch)
