"""Tell a text file's encoding and its separator."""

import codecs
import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa

from linkage_core.base.errors import refusal
from linkage_core.base.messages import Message
from linkage_core.base.texts import from_bytes
from linkage_core.reading.header import HEAD_ROWS
from linkage_core.reading.pieces import pieces
from linkage_core.reading.table import filled

UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
ENCODINGS = [*UNICODE, "cp1252", "cp1251", "gb18030", "big5", "cp949", "cp932"]
"""With Windows-1250 to choose from too, chardet turns Peña into Peńa."""
SEPARATORS = "\t;|,"
RARE_SEPARATORS = "^~¦\x1f\x01:"
HEAD_BYTES = 400_000
SAMPLE_LINES = 2_000
CONTROL = re.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f]")


def as_utf8(raw: bytes, name: str, given: str | None) -> tuple[bytes, str, list[Message]]:
    notes, is_utf8 = [], _is_utf8(raw)
    if not is_utf8 and (given or "utf-8") == "utf-8" and (mended := _mended_utf8(raw)):
        raw, lines = mended
        notes.append(Message("characters_broken", file=name, lines=lines, count=len(lines)))
        given, is_utf8 = "utf-8", True
    if not (found := given or _detect(raw, is_utf8)):
        raise refusal("unknown_format", file=name)
    encoding = found.lower().replace("ascii", "utf-8")
    if not (is_utf8 and encoding == "utf-8"):
        raw = _recoded(raw, encoding, name)
    if not given and not encoding.startswith("utf") and (found_odd := re.search(rb"[^\0-~]", raw)):
        odd = found_odd.start()
        before = re.split(r'[\s,;|"]', raw[max(odd - 15, 0) : odd].decode())[-1]
        after = re.split(r'[\s,;|"]', raw[odd : odd + 60].decode(errors="ignore")[:15])[0]
        notes.append(
            Message("encoding_guessed", file=name, encoding=encoding, before=before, after=after)
        )
    # Databases pad with NUL, which is no part of a value. Ctrl-Z ends a file from DOS.
    raw = raw.removeprefix(codecs.BOM_UTF8)
    raw = raw.removesuffix(b"\x1a")
    return raw.replace(b"\0", b"") if b"\0" in raw else raw, encoding, notes


def _is_utf8(raw: bytes) -> bool:
    whole = from_bytes(np.frombuffer(raw, np.uint8), np.array([0, len(raw)], np.int64))
    try:
        whole.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _detect(raw: bytes, is_utf8: bool) -> str | None:
    """Valid UTF-8 is just that, unless control characters suggest UTF-16 or no text at all."""
    if is_utf8 and not CONTROL.search(raw, 0, HEAD_BYTES):
        return "utf-8-sig" if raw.startswith(codecs.BOM_UTF8) else "utf-8"
    import chardet  # Slow to import and to start.

    return chardet.detect(_sample(raw), include_encodings=ENCODINGS)["encoding"]


def _recoded(raw: bytes, encoding: str, name: str) -> bytes:
    decoder, written = codecs.getincrementaldecoder(encoding)(), io.BytesIO()
    for piece in pieces(raw):
        try:
            written.write(decoder.decode(raw[piece], piece.stop == len(raw)).encode())
        except UnicodeError as error:
            line = 1
            if isinstance(error, UnicodeDecodeError):
                line += raw.count(b"\n", 0, piece.stop - len(error.object) + error.start)
            raise refusal("bad_encoding", file=name, line=line, encoding=encoding) from error
    return written.getvalue()


def _sample(raw: bytes) -> bytes:
    """The values with letters beyond ASCII. Chardet weighs only 16 KB, which may hold none."""
    if raw.isascii() or b"\0" in raw[:HEAD_ROWS]:
        return raw
    lines = islice((line for line in io.BytesIO(raw) if not line.isascii()), SAMPLE_LINES)
    values = dict.fromkeys(re.split(rb'[\r\n\t,;"]+', b"".join(lines)))
    has_letter = re.compile(rb"[\x80-\xff][A-Za-z\x80-\xff]|[A-Za-z][\xc0-\xff]").search
    return b"\n".join(filter(has_letter, values)) or b"\n".join(values)


def _mended_utf8(raw: bytes) -> tuple[bytes, list[int]] | None:
    """UTF-8 with a few broken characters, as when values were cut to so many bytes; their lines."""
    data, others, broken = np.frombuffer(raw, np.uint8), 0, 0
    # A whole character beyond ASCII has one leading byte and at least one that follows.
    leading, high = (
        sum(np.count_nonzero(data[piece] >= least) for piece in pieces(raw))
        for least in (0xC0, 0x80)
    )
    if 2 * (high - leading) <= leading:
        return None
    for piece in pieces(raw):
        text = raw[piece].decode(errors="replace")
        others += len(text) - len(text.encode("ascii", "ignore"))
        broken += text.count("\ufffd") - raw.count("\ufffd".encode(), piece.start, piece.stop)
    if others <= 2 * broken:
        return None
    written = io.BytesIO()
    written.writelines(raw[piece].decode(errors="replace").encode() for piece in pieces(raw))
    written.seek(0)
    lines = [number for number, line in enumerate(written, 1) if "\ufffd".encode() in line]
    return written.getvalue(), lines


def find_separator(data: bytes) -> str:
    """The one that splits the most rows into the same number of cells."""
    head = data[:HEAD_BYTES].decode(errors="ignore")
    if declared := re.match(r'"?sep=([^"\r\n])"?[\r\n]', head, re.IGNORECASE):
        return declared[1]

    def regularity(separator: str) -> tuple[float, int]:
        widths = Counter[int]()
        reader = csv.reader(
            io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=separator != " "
        )
        with suppress(csv.Error):
            widths.update(len(cells) for cells in islice(reader, HEAD_ROWS) if filled(cells))
        rows, width = max(((n, width) for width, n in widths.items() if width > 1), default=(0, 1))
        return rows / max(widths.total(), 1), width

    found = {separator: regularity(separator) for separator in SEPARATORS + RARE_SEPARATORS}
    usual, rare = (max(group, key=found.__getitem__) for group in (SEPARATORS, RARE_SEPARATORS))
    if found[rare][0] > max(found[usual][0] + 0.3, 0.9):
        return rare
    if found[usual][0] < 0.5 and (spaces := regularity(" "))[0] == 1 and spaces[1] > 2:
        return " "
    return usual if found[usual][0] >= 0.25 else ","
