"""What changed from one release to another. Links are compared by sources and ids."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkage_core import Spec
from linkage_core.base.arrays import Ints
from linkweb.releases.models import Release
from linkweb.releases.queries import contents_of
from linkweb.storage.files import table_batches

CHANGE_COLUMNS = ["source_a", "id_a", "source_b", "id_b", "probability", "decision"]


@dataclass(frozen=True)
class Comparison:
    links_kept: int
    links_made: int
    links_undone: int
    settings_changed: list[str]
    """The sections of the spec that differ. Their values may quote records, and are left out."""


def compare(before: Release, after: Release) -> Comparison:
    old, new = _link_keys(before), _link_keys(after)
    kept = int(np.isin(new, old).sum())
    one, other = tomllib.loads(before.spec), tomllib.loads(after.spec)
    changed = [name for name in Spec.__struct_fields__ if one.get(name) != other.get(name)]
    return Comparison(kept, len(new) - kept, len(old) - kept, changed)


def changed_links(before: Release, after: Release) -> Iterator[pd.DataFrame]:
    """The links that are `undone`, then those that are `made`, with that word as their `change`."""
    contents_of(before)
    for change, release, other in (("undone", before, after), ("made", after, before)):
        others = pd.Index(_link_keys(other))
        for links in table_batches(release.links_file):
            changed = links[others.get_indexer(pd.Index(_keys(release, links))) < 0]
            if max(len(contents_of(each).files) for each in (before, after)) > 2:
                changed = _with_sources(release, changed)
            yield changed.filter(CHANGE_COLUMNS).assign(change=change)


def _link_keys(release: Release) -> Ints:
    contents_of(release)
    batches = table_batches(release.links_file)
    return np.concatenate([_keys(release, links) for links in batches])


def _keys(release: Release, links: pd.DataFrame) -> Ints:
    """A 64-bit hash of each link, the same whichever of its records comes first."""
    named = _with_sources(release, links)
    one, other = (
        pd.util.hash_pandas_object(named[f"source_{x}"] + named[f"id_{x}"], False, categorize=False)
        for x in "ab"
    )
    return (one.to_numpy(np.uint64) + other.to_numpy(np.uint64)).view(np.int64)


def _with_sources(release: Release, links: pd.DataFrame) -> pd.DataFrame:
    """The links of one or two sources are stored without the columns that name the sources."""
    if "source_a" in links:
        return links
    return links.assign(source_a="a", source_b="b" if len(contents_of(release).files) > 1 else "a")
