"""Compile the engine's loops before anybody waits for them. numba keeps the result on the disk."""

import hashlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from linkweb.processes import children
from linkweb.processes.allocator import prepare_for_arrays

NICENESS = 5


@contextmanager
def in_background() -> Iterator[None]:
    """If the cache is cold, warm it in a process of its own while the block runs."""
    if (mark := _mark()) is None or mark.exists():
        yield
        return
    process = children.start(__name__, stderr=subprocess.DEVNULL)
    threading.Thread(target=process.wait, daemon=True).start()
    try:
        yield
    finally:
        process.kill()


def warm_up() -> bool:
    """Return False if there is no folder in which compiled code could be kept."""
    if (mark := _mark()) and not mark.exists():
        prepare_for_arrays()
        _use_every_loop()
        mark.touch()
    return mark is not None


def _mark() -> Path | None:
    """The file that says that the cache is warm, for this code, compiler and processor."""
    import numba
    from llvmlite import binding
    from numba.core.codegen import get_host_cpu_features

    import linkage_core
    from linkage_core.base.arrays import cache_folder

    if (folder := cache_folder()) is None:
        return None
    processor = binding.get_host_cpu_name(), get_host_cpu_features()
    digest = hashlib.sha256(repr((sys.version, numba.__version__, processor)).encode())
    for path in sorted(Path(linkage_core.__file__).parent.rglob("*.py")):
        if b"@compiled" in (source := path.read_bytes()):
            digest.update(source)
    return folder / f"warm-{digest.hexdigest()[:16]}"


def _use_every_loop() -> None:
    """Small linkages of each shape, the commonest first."""
    from linkage_core import Registry, Spec, link, synthetic
    from linkage_core.base.texts import as_arrow
    from linkage_core.review.word_search import grades

    files = synthetic.two_files(400, noise=3)
    for run in (link(files.a, files.b), link(synthetic.one_file(400)[0])):
        run.refit(run.review_batch(5).assign(verdict="match"))
        run.audit_sample(20)
    a, b = (
        table[["id"]].assign(text=table.drop(columns="id").agg(" ".join, axis=1))
        for table in (files.a, files.b)
    )
    by_words = {"name": "text", "field": "text", "levels": ["exact", "words_alike"]}
    link(a, b, spec=Spec.from_dict(link(a, b).spec.to_dict() | {"comparisons": [by_words]}))
    earlier = files.a, files.b[:-20]
    registry = Registry.of(link(*earlier), *earlier).add(files.b[-20:], "b")
    registry.search({"surname": files.a["surname"].max()})
    link(files.a[:100], files.b[:100], cardinality="many-to-one")
    grades(as_arrow(files.a["surname"]), "an")
    for method in ("larsen-rubin", "hierarchical-bayes"):
        link(files.a[:100], files.b[:100], spec=Spec(method=method))


if __name__ == "__main__":
    children.follow_parent()
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    warm_up()
