"""The threads and the memory that a linkage may use."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import TypeVar, cast

from linkage_core.base.errors import refusal
from linkage_core.base.messages import Message

PROGRAM_BYTES = 400e6

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Resources:
    threads: int
    memory_gb: float | None = None


_granted = ContextVar("resources", default=Resources(count_cores()))  # noqa: B039


def granted() -> Resources:
    return _granted.get()


@contextmanager
def resources(threads: int | None = None, memory_gb: float | None = None) -> Iterator[None]:
    """For all that runs inside. What is left out stays as it was."""
    if (threads is not None and threads < 1) or (memory_gb is not None and not memory_gb > 0):
        raise refusal("resources_not_positive")
    token = _granted.set(Resources(threads or granted().threads, memory_gb or granted().memory_gb))
    try:
        yield
    finally:
        _granted.reset(token)


def spare_bytes(needed: float, what: str) -> float:
    """What the memory limit leaves beside `needed` and the program. Too little is refused."""
    needed += PROGRAM_BYTES
    if (limit := granted().memory_gb or math.inf) * 1e9 < needed:
        raise refusal("memory_too_small", what=what, needed=needed / 1e9 + 0.05, limit=limit)
    return limit * 1e9 - needed


def reserve(needed: float, what: Message) -> None:
    """Until the enclosing `resources` ends, use no more threads than can each have this much."""
    spare = spare_bytes(needed, what)
    if spare < needed * (granted().threads - 1):
        _granted.set(replace(granted(), threads=1 + int(spare // needed)))


def side_by_side(one: Callable[[], Item], other: Callable[[], Result]) -> tuple[Item, Result]:
    first, second = in_parallel(lambda step: step(), [one, other])
    return cast(Item, first), cast(Result, second)


def in_parallel(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    report: Callable[[float], None] = lambda done: None,
) -> list[Result]:
    """The results in order. `report` hears the share done, in the caller's own thread.

    A call from within `function` uses one thread, as the others are taken.
    """
    waiting, results = list(items), []
    threads = min(granted().threads, len(waiting))
    pool = ThreadPoolExecutor(max(threads, 1), "", _granted.set, (replace(granted(), threads=1),))
    try:
        report(0)
        for result in pool.map(function, waiting) if threads > 1 else map(function, waiting):
            results.append(result)
            report(len(results) / len(waiting))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
