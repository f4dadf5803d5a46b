"""The linking methods, all behind the protocol in `protocol.py`."""

from linkage_core.errors import InputError
from linkage_core.models.larsen_rubin import LarsenRubin
from linkage_core.models.protocol import Model

DEFAULT_METHOD = "larsen-rubin"
METHODS: dict[str, type[Model]] = {DEFAULT_METHOD: LarsenRubin}


def find_method(name: str | None) -> type[Model]:
    if (name or DEFAULT_METHOD) not in METHODS:
        raise InputError(f'There is no method "{name}". Choose among {", ".join(METHODS)}.')
    return METHODS[name or DEFAULT_METHOD]
