"""The figures by source, as the dashboard and both reports show them."""

from collections.abc import Sequence
from typing import Any

from linkage_core.explaining.report import MOST_COMBINATIONS
from linkage_core.quality.by_source import Overlap
from linkage_core.spec.letters import LETTERS
from linkweb.quality.queries import figures_by_source
from linkweb.runs.models import Round


def source_figures(round_: Round) -> dict[str, Any]:
    found = figures_by_source(round_)
    listed, rest = found.overlap[:MOST_COMBINATIONS], found.overlap[MOST_COMBINATIONS:]
    pooled = [Overlap("", sum(each.entities for each in rest))] if rest else []
    labels = [source.label for source in round_.project.sources]
    return {"source_pairs": found.pairs, "overlap": overlap_chart(labels, listed + pooled)}


def overlap_chart(labels: Sequence[str], overlap: Sequence[Overlap]) -> dict[str, Any]:
    """An UpSet plot with a row for each combination of sources (Lex et al. 2014)."""
    total = sum(each.entities for each in overlap)
    rows = [
        {
            "marks": [x in each.sources for x in LETTERS[: len(labels)]] if each.sources else [],
            "entities": each.entities,
            "share": each.entities / total,
        }
        for each in overlap
    ]
    largest = max((each.entities for each in overlap), default=0)
    return {"labels": labels, "rows": rows, "total": total, "largest": largest}
