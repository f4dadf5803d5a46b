"""From files to the first fit."""

from os import PathLike
from pathlib import Path

from linkage_core.errors import InputError
from linkage_core.fitting import first_fit
from linkage_core.models import check_method
from linkage_core.preparation import gather
from linkage_core.progress import Progress, part, silent
from linkage_core.reading import Source, read_datasets
from linkage_core.resources import resources
from linkage_core.run import Run
from linkage_core.spec import Cardinality, Spec
from linkage_core.work import Work, compare_all


def link(
    a: Source,
    b: Source | None = None,
    *,
    id_column: str | None = None,
    cardinality: Cardinality | None = None,
    spec: Spec | str | PathLike[str] | None = None,
    method: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory_gb: float | None = None,
    progress: Progress = silent,
) -> Run:
    """Link two files, or deduplicate one. `spec` is a Spec or the path of a TOML file."""
    settings = _read_spec(spec).overridden(cardinality=cardinality, method=method)
    with resources(threads, memory_gb):
        work = plan_work(
            a, b, id_column=id_column, spec=settings, seed=seed, progress=part(progress, 0, 0.35)
        )
        evidence, settings = gather(work, compare_all(work, part(progress, 0.35, 0.6)))
        about = work.roster, work.names, work.notes
        del work  # The cleaned values make room for the model.
        return first_fit(evidence, settings, seed, *about, part(progress, 0.6, 1))


def plan_work(
    a: Source,
    b: Source | None = None,
    *,
    id_column: str | None = None,
    spec: Spec,
    seed: int = 0,
    progress: Progress = silent,
) -> Work:
    check_spec(spec, deduplicating=b is None)
    if seed < 0:
        raise InputError("The seed must be 0 or more.")
    progress("Reading", 0)
    return Work.of(read_datasets([a, b], spec, id_column), spec, seed, part(progress, 0.2, 1))


def check_spec(spec: Spec, *, deduplicating: bool) -> None:
    """What can be refused before any file is read."""
    check_method(spec.method, deduplicating=deduplicating)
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
