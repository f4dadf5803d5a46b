"""Files in the data folder, each safely on the disk before its name is given out."""

import os
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage


class Disk(FileSystemStorage):
    def _save(self, name: str, content: "File[bytes]") -> str:
        path = Path(self.path(name))
        try:
            name = super()._save(name, content)  # type: ignore[misc]
            # After a power cut, a committed row must not point to a file that was only cached.
            with Path(self.path(name)).open("rb+") as file:
                os.fsync(file.fileno())
            if os.name == "posix":
                for folder in path.parents[: len(Path(name).parts) + 1]:
                    _sync_folder(folder)
        except OSError:
            path.unlink(missing_ok=True)
            raise
        return name

    def listdir(self, path: str) -> tuple[list[str], list[str]]:
        if Path(self.path(path)).is_file():
            raise NotADirectoryError(path)  # Not every system gives that error for a file.
        return super().listdir(path)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
