"""Probabilistic record linkage with clerical review. Files and values in, frozen values out.

Each name is imported when it is first used, so that importing the package costs nothing.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

_HOMES = {
    "base.errors": ["InputError"],
    "exporting.database": ["write_tables"],
    "exporting.formats": ["write_file"],
    "linkage.pipeline": ["link", "preview_rules"],
    "linkage.registry": ["Registry"],
    "linkage.run": ["Run"],
    "linkage.simulation": ["simulate"],
    "linkage.summary": ["Summary", "summarise"],
    "reading": ["Dataset", "read_dataset"],
    "reading.database": ["Database"],
    "spec": ["FileSpec", "ReviewRules", "Spec"],
}

if TYPE_CHECKING:
    from linkage_core.base.errors import InputError
    from linkage_core.exporting.database import write_tables
    from linkage_core.exporting.formats import write_file
    from linkage_core.linkage.pipeline import link, preview_rules
    from linkage_core.linkage.registry import Registry
    from linkage_core.linkage.run import Run
    from linkage_core.linkage.simulation import simulate
    from linkage_core.linkage.summary import Summary, summarise
    from linkage_core.reading import Dataset, read_dataset
    from linkage_core.reading.database import Database
    from linkage_core.spec import FileSpec, ReviewRules, Spec
else:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{home}"), name)
        if not name.startswith("_") and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*globals(), *__all__]


__all__ = [
    "Database",
    "Dataset",
    "FileSpec",
    "InputError",
    "Registry",
    "ReviewRules",
    "Run",
    "Spec",
    "Summary",
    "link",
    "preview_rules",
    "read_dataset",
    "simulate",
    "summarise",
    "write_file",
    "write_tables",
]
