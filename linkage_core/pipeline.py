"""From files to the first fit."""

from os import PathLike
from pathlib import Path

from linkage_core.errors import InputError
from linkage_core.fitting import first_fit
from linkage_core.models import find_method
from linkage_core.preparation import prepare
from linkage_core.progress import Progress, part, silent
from linkage_core.reading import Source, read_datasets
from linkage_core.roster import Roster
from linkage_core.run import Run
from linkage_core.spec import Cardinality, Spec


def link(
    a: Source,
    b: Source | None = None,
    *,
    id_column: str | None = None,
    cardinality: Cardinality | None = None,
    spec: Spec | str | PathLike[str] | None = None,
    method: str | None = None,
    seed: int = 0,
    threads: int = 1,
    progress: Progress = silent,
) -> Run:
    """Link two files, or deduplicate one. `spec` is a Spec or the path of a TOML file."""
    settings = _read_spec(spec).overridden(cardinality=cardinality, method=method)
    check_spec(settings, deduplicating=b is None)
    if seed < 0 or threads < 1:
        raise InputError("The seed must be 0 or more, and the number of threads 1 or more.")
    progress("Reading", 0)
    datasets = read_datasets([a, b], settings, id_column)
    evidence, settings, notes = prepare(
        datasets, settings, seed, threads, part(progress, 0.05, 0.6)
    )
    names = [dataset.name for dataset in datasets]
    return first_fit(
        evidence, settings, seed, Roster.of(datasets), names, notes, part(progress, 0.6, 1)
    )


def check_spec(spec: Spec, *, deduplicating: bool) -> None:
    """What can be refused before any file is read."""
    find_method(spec.method)
    if deduplicating and spec.cardinality not in (None, "many-to-many"):
        raise InputError(
            "A deduplication gives clusters. Leave out the cardinality, or add a file."
        )


def _read_spec(spec: Spec | str | PathLike[str] | None) -> Spec:
    if spec is None or isinstance(spec, Spec):
        return spec or Spec()
    try:
        return Spec.from_toml(Path(spec).read_bytes())
    except OSError as error:
        raise InputError(f"The spec {spec} cannot be opened: {error.strerror}.") from error
