"""The data folder, which only its owner may read."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs


def prepare_home() -> Path:
    home = Path(os.environ.get("LINKCLERK_HOME") or platformdirs.user_data_dir("linkclerk"))
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / "tmp").mkdir(mode=0o700, exist_ok=True)
    # SQLite would create its files readable by all, and the folder may have been there before.
    for name in ("linkclerk.sqlite3", "broker.sqlite3"):
        if not (home / name).exists():
            (home / name).touch(mode=0o600)
    return home.resolve()


def secret_key(home: Path) -> str:
    path = home / "secret_key"
    if not path.exists():
        # Linked into place whole, so that processes starting together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text().strip()
