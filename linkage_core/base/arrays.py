"""Array types, and the few array operations that several stages share."""

import functools
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from linkage_core.base.machine_code import QuickCache

Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Texts = NDArray[np.object_]

AHEAD = 12
"""How many turns ahead a loop prefetches."""
SCATTER = 0x2545F4914F6CDD1D
"""An odd number that spreads the bits of another when the two are multiplied."""

Item = TypeVar("Item", bound=np.generic)
Function = TypeVar("Function", bound=Callable[..., Any])


@functools.cache
def cache_folder() -> Path | None:
    """Where numba keeps this module's machine code. None if it may write nowhere."""
    try:
        return Path(QuickCache(lambda: None).cache_path)
    except RuntimeError:
        return None


def compiled(function: Function) -> Function:
    """Compile a loop that NumPy cannot express. The machine code is cached on disk."""
    loop: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # There is nowhere to write.
        loop._cache = QuickCache(function)
    return cast(Function, loop)


@numba.extending.intrinsic
def prefetch(context: Any, array: Any, index: Any) -> Any:
    """In a compiled loop, ask for an element that a later turn will need. Any index is safe.

    It saves about a tenth of the CPU time of linking two files of 500,000 records.
    """

    def emit(target: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = target.make_array(array)(target, builder, arguments[0]).data
        byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, number, number, number])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        address = builder.bitcast(builder.gep(data, [arguments[1]]), byte)
        builder.call(hint, [address, number(0), number(3), number(1)])

    return numba.void(array, numba.int64), emit


def pair_keys(left: Ints, right: Ints) -> Ints:
    """One sortable number for each pair of records."""
    return (left.astype(np.int64) << 32) | right.astype(np.int64)


def split_keys(keys: Ints) -> tuple[Ints, Ints]:
    left = np.empty(keys.shape, np.int32)
    return np.right_shift(keys, 32, out=left, casting="unsafe"), keys.astype(np.int32)


def positions_in(ordered: Ints, wanted: Ints) -> Ints:
    """Where each wanted value stands in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    is_many = len(wanted) > 10_000 and 20 * len(wanted) > len(ordered)
    if is_many and ordered.dtype == wanted.dtype == np.int64 and (wanted[1:] >= wanted[:-1]).all():
        return _positions_in_step(ordered, wanted)
    at = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[at] == wanted, at, -1)


@compiled
def _positions_in_step(ordered: Ints, wanted: Ints) -> Ints:
    found, at = np.empty(len(wanted), np.int64), 0
    for turn in range(len(wanted)):
        while at < len(ordered) - 1 and ordered[at] < wanted[turn]:
            at += 1
        found[turn] = at if ordered[at] == wanted[turn] else -1
    return found


@compiled
def looked_up(values: NDArray[Item], positions: Ints) -> NDArray[Item]:
    """`values[positions]`, for which NumPy would first widen every position to 64 bits."""
    found = np.empty(len(positions), values.dtype)
    for at in range(len(positions)):
        found[at] = values[positions[at]]
    return found


@compiled
def has_either(is_marked: Bools, keys: Ints) -> Bools:
    """For each pair, whether one of its two records is marked."""
    found = np.empty(len(keys), np.bool_)
    for at, key in enumerate(keys):
        found[at] = is_marked[key >> 32] | is_marked[key & 0xFFFFFFFF]
    return found


@compiled
def positions_where(flags: Bools, codes: Ints) -> Ints:
    """`flatnonzero(flags[codes])`, in half the memory and with no array in between."""
    count = 0
    for code in codes:
        count += flags[np.uint32(code)]
    found, count = np.empty(count + 1, np.int32), 0
    for at in range(len(codes)):
        found[count] = at
        count += flags[np.uint32(codes[at])]
    return found[:count]


@compiled
def mix_into(hashes: Ints, codes: Ints) -> None:
    """Let each 64-bit hash depend on one more code. Its highest bits are the best mixed."""
    for at in range(len(hashes)):
        hashes[at] = (hashes[at] + codes[at]) * SCATTER


@compiled
def count_codes(codes: Ints, values: int) -> Ints:
    """How often each code below `values` occurs. A code of -1 is not counted."""
    counts = np.zeros(values + 1, np.int64)
    for code in codes:
        counts[code] += 1
    return counts[:-1]


def stable_order(small: Ints) -> Ints:
    """A stable argsort of numbers from 0 to 2³¹, several times faster than NumPy's own."""
    return np.sort(pair_keys(small, np.arange(len(small)))).astype(np.int32)


def by_hash(hashes: Ints) -> tuple[Ints, Bools]:
    """An order in which equal hashes are together, and whether each is like the one before it.

    Only their high bits count, so a few are alike by chance. The hashes are used up. Among millions
    this is several times faster than a hash table.
    """
    # The position rides along in the lowest bits, so that one plain sort does the grouping.
    bits = len(hashes).bit_length()
    hashes &= -1 << bits
    hashes |= np.arange(len(hashes), dtype=np.int32)
    hashes.sort()
    order = hashes.astype(np.int32) & (1 << bits) - 1
    hashes >>= bits
    return order, np.append(False, hashes[1:] == hashes[:-1])


def inverse(permutation: Ints) -> Ints:
    result = np.empty(len(permutation), np.int32)
    result[permutation] = np.arange(len(permutation))
    return result


def places_in_group(ordered: Ints) -> Ints:
    """For each item of a sorted array, the number of equal items before it."""
    return np.arange(len(ordered)) - np.searchsorted(ordered, ordered)


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """start, start + 1, ... for each start and length, end to end."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def pairs_within(group: Ints) -> tuple[Ints, Ints]:
    """Every two records of one group."""
    sizes = np.bincount(group)
    members = np.flatnonzero(sizes[group] > 1)
    members = members[np.argsort(group[members], kind="stable")]
    place = np.arange(len(members))
    later = np.searchsorted(group[members], group[members], side="right") - place - 1
    return np.repeat(members, later), members[ranges(place + 1, later)]
