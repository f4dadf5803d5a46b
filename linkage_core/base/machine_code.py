"""Load compiled loops from numba's cache without starting its compiler."""

from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class QuickCache(FunctionCache):
    """Numba's own first imports all that it could compile, which takes a fifth of a second.

    Machine code needs only the runtime, as long as it hashes no Python string. The compiler still
    starts itself for a loop that the cache lacks.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
