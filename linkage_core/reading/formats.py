"""Tell a file's format from its first bytes, whatever it is called, and unpack it if need be."""

import gzip
import re
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from linkage_core.base.errors import InputError, refusal
from linkage_core.base.messages import Message
from linkage_core.reading import limits
from linkage_core.reading.statistical import read_statistical
from linkage_core.reading.table import Table
from linkage_core.reading.text import read_text
from linkage_core.reading.typed import read_parquet
from linkage_core.spec import FileSpec

Reader = Callable[[Path, str, FileSpec], Table]

MOST_LAYERS = 2
MOST_PACKING = 500
"""Records pack to about a tenth. Nothing but filler packs this many times over."""
FREE_BYTES = 10**8
DATA_FILE = r"(?i).*\.(csv|tsv|xlsx?|ods|jsonl|ndjson|parquet|dta|sav|sas7bdat|xpt|gz)"


def _read_workbook(path: Path, name: str, given: FileSpec, kind: str) -> Table:
    from linkage_core.reading import cell_formats, workbook  # Slow to import.

    formatted = {
        "xls": cell_formats.in_xls,
        "ods": cell_formats.in_ods,
        "xlsx": cell_formats.in_xlsx,
    }
    return workbook.read_workbook(path, name, given, formatted[kind])


TYPED: dict[bytes, tuple[str, Reader]] = {
    rb"PAR1[\0-\x1f]": ("Parquet", read_parquet),
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0": (
        "Stata",
        partial(read_statistical, function="read_dta"),
    ),
    rb"\$FL[23]": ("SPSS", partial(read_statistical, function="read_sav")),
    rb"\0{12}\xc2\xea\x81\x60": ("SAS", partial(read_statistical, function="read_sas7bdat")),
    rb"HEADER RECORD\*{7}LIB": ("SAS transport", partial(read_statistical, function="read_xport")),
    rb"\xd0\xcf\x11\xe0": ("workbook", partial(_read_workbook, kind="xls")),
}
REFUSED = {
    rb"%PDF": "pdf",
    rb"7z\xbc\xaf|Rar!\x1a|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "other_archive",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "markup",
}


def read_file(path: Path, name: str, given: FileSpec, layers: int = 0) -> Table:
    limits.check_size(path.stat().st_size, name)
    with path.open("rb") as file:
        start = file.read(64)
    for signature, what in REFUSED.items():
        if re.match(signature, start):
            raise refusal("format_refused", file=name, what=Message(f"format.{what}"))

    def read_packed(path: Path, name: str, given: FileSpec) -> Table:
        if layers >= MOST_LAYERS:
            raise refusal("nested_archives", file=name)
        if start.startswith(b"PK"):
            return _read_zip(path, name, given, layers)
        with gzip.open(path) as packed:
            return _read_unpacked(packed, path, name, given, layers)

    readers = {rb"PK\x03\x04|PK\x05\x06": ("zip, ods or xlsx", read_packed)} | TYPED
    for signature, (what, reader) in (readers | {rb"\x1f\x8b": ("gzip", read_packed)}).items():
        if re.match(signature, start):
            try:
                return reader(path, name, given)
            except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
                raise
            except BaseException as error:
                # Each library has errors of its own for a broken file. Calamine may even panic.
                if isinstance(error, OSError) and error.errno not in (None, 22):
                    raise
                raise refusal("file_damaged", file=name, what=what) from error
    return read_text(path.read_bytes(), name, given)


def _read_zip(path: Path, name: str, given: FileSpec, layers: int) -> Table:
    with zipfile.ZipFile(path) as archive:
        parts = archive.namelist()
        is_ods = "mimetype" in parts and b"spreadsheet" in archive.open("mimetype").read(99)
        if is_ods or "xl/workbook.xml" in parts:
            _check_unpacked(sum(entry.file_size for entry in archive.infolist()), path, name)
            return _read_workbook(path, name, given, "ods" if is_ods else "xlsx")
        if "[Content_Types].xml" in parts or "mimetype" in parts:
            raise refusal("office_file", file=name)
        member = _choose_member(parts, given.member, name)
        _check_unpacked(archive.getinfo(member).file_size, path, name)
        with archive.open(member) as packed:
            return _read_unpacked(packed, path, name, given.changed(member=member), layers)


def _choose_member(entries: list[str], wanted: str | None, name: str) -> str:
    files = [entry for entry in entries if not re.search(r"/$|(^|/)(\.[^/]|__MACOSX)", entry)]
    if wanted:
        chosen = [file for file in files if wanted in (file, PurePosixPath(file).name)]
    else:
        chosen = [f for f in files if re.fullmatch(DATA_FILE, f)] or files
    if len(chosen) == 1:
        return chosen[0]
    if not files:
        raise refusal("empty_archive", file=name)
    code = "no_such_member" if wanted else "several_members"
    raise refusal(code, file=name, wanted=wanted, members=files)


def _read_unpacked(
    packed: IO[bytes] | gzip.GzipFile, path: Path, name: str, given: FileSpec, layers: int
) -> Table:
    with tempfile.TemporaryDirectory() as folder:
        unpacked = Path(folder, "unpacked")
        with unpacked.open("wb") as file:
            while chunk := packed.read(2**22):
                _check_unpacked(file.tell() + len(chunk), path, name)
                file.write(chunk)
        return read_file(unpacked, name, given, layers + 1)


def _check_unpacked(size: int, path: Path, name: str) -> None:
    limits.check_size(size, name, unpacked=True)
    if size > max(FREE_BYTES, MOST_PACKING * path.stat().st_size):
        raise refusal("packed_too_tightly", file=name, most=MOST_PACKING)
