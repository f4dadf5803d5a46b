"""Values that are derived from an immutable one, and kept with it."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar

Derived = TypeVar("Derived")


class Memo:
    """Each value is worked out once. A second thread that wants it waits for the first."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, Lock] = {}

    def __reduce__(self) -> tuple[type["Memo"], tuple[()]]:
        """A copy starts empty."""
        return Memo, ()

    def get(self, key: Hashable, compute: Callable[[], Derived]) -> Derived:
        with self._locks.setdefault(key, Lock()):
            if key not in self._values:
                self._values[key] = compute()
        value: Derived = self._values[key]
        return value
