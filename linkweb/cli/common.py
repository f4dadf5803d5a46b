"""What the commands share: their files and their progress bar."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import LazyLoader, find_spec, module_from_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pandas as pd

    from linkage_core.base.progress import Progress

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
NOT_WRITTEN = {".xls", ".ods", ".sav", ".sas7bdat", ".json", ".zip", ".gz"}
"""Under such a name, CSV would mislead."""


@contextmanager
def refusals_as_errors() -> Iterator[None]:
    """Bad input ends the command with its message."""
    from linkage_core import InputError

    try:
        yield
    except InputError as error:
        raise click.ClickException(str(error)) from error


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """Drawn only on a terminal. Bad input ends the command with its message."""
    if not sys.stderr.isatty():
        with refusals_as_errors():
            yield lambda stage, done: None
        return
    from tqdm import tqdm

    layout = "{desc:<28}{percentage:3.0f}% {bar} {elapsed}"
    with tqdm(total=1.0, bar_format=layout, leave=False) as bar:

        def progress(stage: str, done: float) -> None:
            bar.n = done
            bar.set_description_str(stage)

        with refusals_as_errors():
            yield progress


def put_off_numpy_tools() -> None:
    """SciPy asks for all of NumPy's names. These two load only if they are then used."""
    import numpy as np

    for name in {"f2py", "testing"} - vars(np).keys():
        if (spec := find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            vars(np)[name] = sys.modules[spec.name] = module = module_from_spec(spec)
            spec.loader.exec_module(module)


def check_outputs(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise click.ClickException(
                f"{path} is already an input or an output. Choose another name."
            )
        if not path.resolve().parent.is_dir():
            raise click.ClickException(f"There is no folder {path.parent} to write {path.name} in.")
        if path.suffix.lower() in NOT_WRITTEN:
            raise click.ClickException(
                f"linkclerk writes no {path.suffix} files. Name a .csv, .xlsx or .parquet file."
            )
        taken.add(path.resolve())


def export(path: Path, tables: Iterable["pd.DataFrame"]) -> None:
    from linkage_core.exporting import FORMATS

    write(path, FORMATS.get(path.suffix[1:].lower(), FORMATS["csv"]).chunks(tables))


def write(path: Path, chunks: Iterable[bytes]) -> None:
    try:
        with path.open("wb") as file:
            file.writelines(chunks)
    except OSError as error:
        raise click.ClickException(f"{path} cannot be written: {error.strerror}.") from error
