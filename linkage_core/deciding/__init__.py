"""Scores and verdicts in; links, non-links and uncertain pairs out."""

from importlib import import_module
from typing import TYPE_CHECKING

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """The manual reaches `error_levels` from `import linkage_core`, and no linkage loads it."""
        if name != "error_levels":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module(f"{__name__}.{name}")
