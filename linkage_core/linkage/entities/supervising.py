"""Why an entity's records are together, and the verdicts that split or merge entities."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

from linkage_core.base.arrays import Ints, positions_in, split_keys
from linkage_core.base.errors import refusal
from linkage_core.linkage.entities.table import Entities
from linkage_core.linkage.run import Run
from linkage_core.reading.sources import LETTERS


def spanning_links(run: Run, entities: Entities, entity: str | None = None) -> pd.DataFrame:
    """The fewest and surest links that hold each entity together, or that one.

    They are rows of `run.links(rows=True)`, with the `entity`. `entities` are those of this run.
    """
    resolution, roster = run.decisions.resolution, run.roster
    units = np.flatnonzero(resolution.is_link)
    units = units[np.argsort(-resolution.log_odds[units], kind="stable")]
    keys = run.decisions.keys[resolution.pairs[units]]
    if entity is not None:
        keys = keys[np.isin(keys >> 32, roster.numbers[entities.places_of(entity)])]
    ranks = np.arange(1.0, len(keys) + 1)
    graph = coo_array((ranks, split_keys(keys)), shape=(len(roster.places),) * 2)
    keys = keys[np.sort(minimum_spanning_tree(graph).data).astype(int) - 1]
    serials = entities.serials[roster.places[keys >> 32]]
    order = np.argsort(serials, kind="stable")
    links = run.links_at(positions_in(np.sort(run.link_keys), keys[order]))
    return links.assign(entity=entities.names(serials[order]))


def split_verdicts(
    run: Run, entities: Entities, entity: str, leaving: Collection[tuple[str, str]]
) -> pd.DataFrame:
    """The final verdicts that part some records, given by source and id, from their entity.

    Each part keeps its own links, so that the split gives the two entities that were asked for.
    """
    places, table = entities.places_of(entity), entities.records_of(entity)
    members, leaving = list(zip(table["source"], table["id"], strict=True)), set(leaving)
    if strangers := leaving.difference(members):
        source, id_ = min(strangers)
        raise refusal("record_not_in_entity", source=source, id=id_, entity=entity)
    if len(leaving) in (0, len(members)):
        raise refusal("split_needs_two_parts")
    leaves, records = np.array([each in leaving for each in members]), run.roster.numbers[places]
    parts = [records[leaves], records[~leaves]]
    links = run.link_keys[np.isin(run.link_keys >> 32, records)]
    left, right = split_keys(links)
    is_kept = np.isin(left, parts[0]) == np.isin(right, parts[0])
    if run.evidence.sources.is_clustered:
        # Every two records of a cluster are linked, so the links of one hold it together.
        is_kept &= np.isin([left, right], [part[0] for part in parts]).any(axis=0)
    verdicts = (
        _verdicts(run, _across(run, parts), "non_match"),
        _verdicts(run, links[is_kept], "match"),
    )
    return pd.concat(verdicts, ignore_index=True)


def merge_verdicts(run: Run, entities: Entities, merged: Collection[str]) -> pd.DataFrame:
    """The final verdicts that make one entity of several."""
    parts = [run.roster.numbers[entities.places_of(each)] for each in dict.fromkeys(merged)]
    if len(parts) < 2:
        raise refusal("merge_needs_two")
    sources = run.evidence.sources
    counts = np.bincount(sources.source_of[np.concatenate(parts)], minlength=len(sources))
    if len(crowded := np.flatnonzero((counts > 1) & ~np.array(sources.has_duplicates))):
        raise refusal("merge_breaks_source", source=LETTERS[crowded[0]])
    if not len(keys := _across(run, parts)):
        raise refusal("merge_within_one_of_two")
    return _verdicts(run, keys, "match")


def _across(run: Run, parts: Sequence[Ints]) -> Ints:
    """Every pair across the parts gets a verdict, which outranks whatever was said of it before."""
    sources, keys = run.evidence.sources, []
    for at in range(1, len(parts)):
        one, other = (x.ravel() for x in np.meshgrid(np.concatenate(parts[:at]), parts[at]))
        source = sources.source_of[one]
        is_pair = (source != sources.source_of[other]) | np.array(sources.within)[source]
        keys.append(sources.keys(one[is_pair], other[is_pair]))
    return np.concatenate(keys)


def _verdicts(run: Run, keys: Ints, verdict: str) -> pd.DataFrame:
    return run.roster.pairs(np.sort(keys)).assign(verdict=verdict, final=True, counted=False)
