"""Backups, and moving a project. Django is loaded only once one of these runs."""

import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING
from uuid import UUID

import click

from linkweb.cli.common import INPUT, progress_bar
from linkweb.cli.starting import check_store, start_current, start_django

if TYPE_CHECKING:
    from linkage_core.base.progress import Progress
    from linkweb.archives.container import Archive, Kind

TARGET = click.Path(path_type=Path)


@click.command()
@click.argument("target", type=TARGET)
@click.option("--despite-missing", is_flag=True, help="Go on although the store has lost files.")
def backup(target: Path, despite_missing: bool) -> None:
    """Write the database and the files to TARGET, while work goes on.

    TARGET is a new .zip file, or a folder in which one is named by the time.
    """
    with _working() as progress:
        start_current()

        from linkweb.archives.packing import pack_installation
        from linkweb.trail import actions as trail

        path = _new_path(target, "linkclerk")
        with _whole_or_not(path, progress) as file:
            lost = pack_installation(file, progress, despite_missing=despite_missing)
        trail.record(trail.Kind.BACKUP, "Made a backup")
    for name in lost:
        click.echo(f"Left out, since the store has lost it: {name}", err=True)
    click.echo(path)


@click.command()
@click.argument("file", type=INPUT)
def verify(file: Path) -> None:
    """Check every checksum of a backup or a project archive. It needs no installation."""
    with _working() as progress, _opened(file) as archive:
        archive.verify(progress)
    click.echo(f"{file} is whole: {_described(archive)}.")


@click.command()
@click.argument("file", type=INPUT)
def restore(file: Path) -> None:
    """Put a backup into an empty home, with the server and the workers stopped."""
    with _working() as progress, _opened(file, "backup") as archive:
        archive.verify(progress)
        start_django(migrate=False)
        check_store()
        from django.conf import settings

        from linkweb.archives import restoring
        from linkweb.trail import actions as trail

        restoring.restore(archive, progress)
        made = archive.manifest.created_at.isoformat(timespec="seconds")
        trail.record(trail.Kind.BACKUP, "Restored a backup", made=made)
    click.echo(f"Restored {_described(archive)}, into {settings.HOME}.")
    with _working():
        _erase_again()


def _erase_again() -> None:
    """Records that were erased after the backup must not come back with it."""
    from django.conf import settings

    from linkweb.erasures import actions, work

    has_ledger = settings.LEDGER.is_dir()
    erasures = actions.catch_up_with_ledger()
    work.run_waiting()
    if not has_ledger:
        click.echo(
            f"There is no ledger of erasures at {settings.LEDGER}. If records were erased after "
            "this backup, they are back: copy that installation's ledger there before you start "
            "the server, which then erases them again.",
            err=True,
        )
    for erasure in erasures:
        erasure.refresh_from_db()
        if erasure.status == "failed" and erasure.job:
            raise click.ClickException(
                f"The backup holds records that were erased since, and erasing them again in "
                f"{erasure.project or 'a dataset'} failed. {erasure.job.error}"
            )
        done = "are erased again" if erasure.status == "done" else "go when the server starts"
        click.echo(f"Records that were erased since ({erasure.receipt['records']:,}) {done}.")


@click.command()
@click.argument("project")
@click.argument("target", type=TARGET)
def export_project(project: str, target: Path) -> None:
    """Write one project, given by its id or its name, to TARGET: a .zip file or a folder."""
    with _working() as progress:
        start_current()
        from linkweb.archives.packing import pack_project
        from linkweb.trail import actions as trail

        key, path = _project_key(project), _new_path(target, "project")
        trail.record(trail.Kind.EXPORT, "Packed an archive by command", project=key)
        with _whole_or_not(path, progress) as file:
            pack_project(key, progress, file)
    click.echo(path)


@click.command()
@click.argument("file", type=INPUT)
@click.option("--supervisor", required=True, help="The account here that is its only member.")
@click.option("--name", default="", help="By default the one that it had.")
def import_project(file: Path, supervisor: str, name: str) -> None:
    """Make a new project from an archive, and print its id."""
    if len(name) > 200:
        raise click.BadParameter("It is longer than 200 characters.", param_hint="--name")
    with _working() as progress, _opened(file, "project") as archive:
        start_current()
        from linkweb.accounts.models import User
        from linkweb.archives.unpacking import unpack_project
        from linkweb.storage import files
        from linkweb.storage.holdings import deletion_lock

        if (user := User.objects.filter(username=supervisor, is_active=True).first()) is None:
            raise click.ClickException(
                f'There is no user "{supervisor}". Add one with `linkclerk adduser`.'
            )
        with files.watching() as stored:
            try:
                with deletion_lock():
                    project = unpack_project(
                        archive, progress, name=name, supervisor=user, by=None
                    )()
            except BaseException:
                for unused in stored:
                    files.discard(unused)
                raise
    if project.erasures.filter(order__isnull=False).exists():
        click.echo("It holds records that were erased since. A worker erases them again.", err=True)
    click.echo(project.pk)


@contextmanager
def _working() -> Iterator["Progress"]:
    """A fault of the disk or the database ends the command with a sentence."""
    from django.db import OperationalError

    # So that a stop by the system cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with progress_bar() as progress:
        try:
            yield progress
        except OSError as error:
            place = f" ({error.filename})" if error.filename else ""
            raise click.ClickException(
                f"A file cannot be read or written{place}: {error.strerror}. Mend that, and "
                "try again."
            ) from error
        except OperationalError as error:
            raise click.ClickException(f"The database cannot be used: {error}") from error


@contextmanager
def _opened(path: Path, kind: "Kind | None" = None) -> Iterator["Archive"]:
    from linkweb.archives.container import Archive

    with path.open("rb") as file:
        archive = Archive(file, str(path))
        if kind:
            archive.require(kind)
        yield archive


def _new_path(target: Path, stem: str) -> Path:
    from django.conf import settings

    path = target / f"{stem}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.zip" if target.is_dir() else target
    if path.exists():
        raise click.ClickException(f"{path} exists, and is never overwritten. Choose a new name.")
    if path.suffix != ".zip":
        raise click.ClickException(f"There is no folder {path}. Make it, or name a .zip file.")
    if not path.parent.is_dir():
        raise click.ClickException(f"There is no folder {path.parent} to write {path.name} in.")
    if any(
        map(path.resolve().is_relative_to, (settings.MEDIA_ROOT, settings.FILE_UPLOAD_TEMP_DIR))
    ):
        raise click.ClickException(f"linkclerk prunes {path.parent}. Choose another folder.")
    return path


@contextmanager
def _whole_or_not(path: Path, progress: "Progress") -> Iterator[IO[bytes]]:
    """It gets its name only once it is on the disk and has been read back. Only we can read it."""
    handle, draft = tempfile.mkstemp(prefix=".linkclerk-", suffix=".partial", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        with _opened(Path(draft)) as archive:
            archive.verify(progress)
        Path(draft).rename(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _project_key(wanted: str) -> UUID:
    from linkweb.projects.models import Project

    projects = list(Project.objects.values_list("pk", "name"))
    found = [(key, name) for key, name in projects if wanted in (str(key), name)]
    if len(found) != 1:
        choices = "".join(f"\n  {key}  {name!r}" for key, name in found or projects)
        raise click.ClickException(
            f'{"Several projects are" if found else "No project is"} called "{wanted}". '
            + (f"Give one of these ids:{choices}" if choices else "This installation has none.")
        )
    return found[0][0]


def _described(archive: "Archive") -> str:
    manifest = archive.manifest
    counts = {
        "projects": manifest.rows.get("projects.project", 0),
        "verdicts": manifest.rows.get("verdicts.verdict", 0),
        "files": len(archive.files),
    }
    return (
        f"{'a backup' if manifest.kind == 'backup' else 'a project archive'} of "
        f"{manifest.created_at:%Y-%m-%d %H:%M %Z} by linkclerk {manifest.version} "
        f"({', '.join(f'{what}: {count:,}' for what, count in counts.items())})"
    )


COMMANDS = [backup, verify, restore, export_project, import_project]
