"""Bring the project archive of an earlier release up to this one.

A process of its own puts the project into a scratch home, migrates that, and packs it again. So
the migrations that upgrade an installation upgrade its archives too, and never touch this one.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from linkage_core import InputError
from linkage_core.base.progress import silent
from linkweb.archives.container import Archive

SERVICES = ("DATABASE_URL", "CELERY_BROKER_URL", "LINKCLERK_S3_URL")
REFUSED = 3


@contextmanager
def upgraded(archive: Archive, scratch: Path) -> Iterator[Archive]:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        old, new = Path(folder, "old"), Path(folder, "new")
        with old.open("wb") as copy:
            archive.file.seek(0)
            shutil.copyfileobj(archive.file, copy)
        environment = {name: value for name, value in os.environ.items() if name not in SERVICES}
        environment |= {"LINKCLERK_HOME": folder, "DJANGO_SETTINGS_MODULE": "linkweb.settings"}
        command = [sys.executable, "-P", "-Xutf8", "-m", __name__, str(old), str(new), archive.name]
        # Its errors may quote a record, so they stay out of the log.
        done = subprocess.run(command, env=environment, capture_output=True)
        if done.returncode == REFUSED:
            raise InputError(done.stdout.decode().strip())
        if done.returncode:
            raise InputError(
                f"{archive.name} is from linkclerk {archive.manifest.version}, and could not be "
                "migrated to this release. Check that the disk has room for it three times over. "
                "If it has, the archive is damaged: make it again."
            )
        with new.open("rb") as file:
            yield Archive(file, archive.name)


def _upgrade(old: Path, new: Path, name: str) -> None:
    import django

    django.setup()
    from linkweb.archives.packing import pack_project
    from linkweb.archives.restoring import restore
    from linkweb.projects.models import Project

    with old.open("rb") as given, new.open("wb") as made:
        restore(Archive(given, name), silent)
        pack_project(Project.objects.get().pk, silent, made)


if __name__ == "__main__":
    try:
        _upgrade(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
    except InputError as error:
        print(error)
        sys.exit(REFUSED)
