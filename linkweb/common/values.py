"""The core’s values, as JSON columns and answers hold them."""

from typing import Any

import msgspec

from linkage_core import InputError


def plain(value: object) -> Any:
    """One of the core's values as JSON holds it. A message becomes its words."""
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=str))


def refuse_nul(settings: object) -> None:
    """Refuse text with a NUL character, which PostgreSQL cannot store."""
    if b"\\u0000" in msgspec.json.encode(settings):
        raise InputError("The settings hold a NUL character (\\u0000). Take it out.")
