"""Process-wide settings for the commands and workers that link. They come before NumPy loads."""

import ctypes
import os
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


def prepare_for_arrays() -> None:
    """Let NumPy, Arrow and all threads reuse each other's freed memory.

    Fresh pages from the system cost a large linkage a fifth of its time.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Or it would go past the threads granted.
    if platform.libc_ver()[0] == "glibc":
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 2**25)
        libc.mallopt(M_TRIM_THRESHOLD, 2**28)
        libc.mallopt(M_ARENA_MAX, 1)


def release_freed_memory() -> None:
    """Give back to the system what the allocators keep for the next job."""
    import pyarrow

    pyarrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
