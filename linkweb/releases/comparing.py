"""What changed from one release to another. Links are compared by sources and ids."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkage_core import Spec
from linkage_core.base.arrays import Ints
from linkage_core.reading.pair_names import NAME, with_sources
from linkweb.releases.models import Release
from linkweb.releases.queries import contents_of
from linkweb.storage.files import table_batches

CHANGE_COLUMNS = [*NAME, "probability", "decision"]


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
                changed = with_sources(changed, len(contents_of(release).files))
            yield changed.filter(CHANGE_COLUMNS).assign(change=change)


def _link_keys(release: Release) -> Ints:
    contents_of(release)
    batches = table_batches(release.links_file)
    return np.concatenate([_keys(release, links) for links in batches])


def _keys(release: Release, links: pd.DataFrame) -> Ints:
    """A 64-bit hash of each link, the same whichever of its records comes first."""
    named = with_sources(links, len(contents_of(release).files))
    one, other = (
        pd.util.hash_pandas_object(named[f"source_{x}"] + named[f"id_{x}"], False, categorize=False)
        for x in "ab"
    )
    return (one.to_numpy(np.uint64) + other.to_numpy(np.uint64)).view(np.int64)
