"""Linking without a server. This needs no database and no data folder."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from tqdm import tqdm

if TYPE_CHECKING:
    from linkage_core.progress import Progress

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command()
@click.argument("a", type=INPUT)
@click.argument("b", type=INPUT, required=False)
@click.option("--out", type=OUTPUT, required=True, help="Where to write the links, as CSV.")
@click.option("--id", "id_column", help='Default: a column headed "id", or else row numbers.')
@click.option("--cardinality", help="one-to-one, many-to-one, one-to-many or many-to-many.")
@click.option("--spec", type=INPUT, help="A TOML spec. What it leaves out is chosen from the data.")
@click.option("--method", help="Default: larsen-rubin.")
@click.option("--verdicts", type=INPUT, help="A table of id_a, id_b and verdict to refit with.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--threads", type=click.IntRange(1), default=1, show_default=True)
@click.option("--records", type=OUTPUT, help="Also write the joined or clustered records.")
@click.option("--write-spec", type=OUTPUT, help="Also write the completed spec.")
def link(
    a: Path,
    b: Path | None,
    out: Path,
    id_column: str | None,
    verdicts: Path | None,
    records: Path | None,
    write_spec: Path | None,
    **options: Any,
) -> None:
    """Link file A with file B, or deduplicate A."""
    import linkage_core
    from linkage_core import exporting
    from linkage_core.reading import read_table

    _check_outputs([a, b, verdicts], [out, records, write_spec])
    with progress_bar() as progress:
        given = read_table(verdicts) if verdicts else None
        first, *second = (linkage_core.read_dataset(path, id_column) for path in (a, b) if path)
        run = linkage_core.link(first, *second, progress=progress, **options)
        if given is not None:
            progress("Refitting with the verdicts", 1)
            run = run.refit(given)
        links = run.links(rows=True)
        _write(out, exporting.csv_chunks([links.drop(columns=["row_a", "row_b"])]))
        if records and second:
            _write(records, exporting.csv_chunks(exporting.joined_records(first, second[0], links)))
        elif records:
            _write(records, exporting.csv_chunks(exporting.clustered_records(first, links)))
        if write_spec:
            _write(write_spec, [run.spec.to_toml().encode()])
    for note in run.notes:
        click.echo(f"Note: {note}", err=True)
    provisional = int((links["decision"] == "provisional").sum())
    click.echo(f"{len(links):,} links ({provisional:,} provisional) written to {out}", err=True)


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """Drawn only on a terminal. Bad input ends the command with its message."""
    from linkage_core import InputError

    layout = "{desc:<28}{percentage:3.0f}% {bar} {elapsed}"
    with tqdm(total=1.0, bar_format=layout, disable=None, leave=False) as bar:

        def progress(stage: str, done: float) -> None:
            bar.n = done
            bar.set_description_str(stage)

        try:
            yield progress
        except InputError as error:
            raise click.ClickException(str(error)) from error


def _check_outputs(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise click.ClickException(
                f"{path} is already an input or an output. Choose another name."
            )
        if not path.resolve().parent.is_dir():
            raise click.ClickException(f"There is no folder {path.parent} to write {path.name} in.")
        taken.add(path.resolve())


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    try:
        with path.open("wb") as file:
            file.writelines(chunks)
    except OSError as error:
        raise click.ClickException(f"{path} cannot be written: {error.strerror}.") from error
