"""What an audit is drawn from, and what its verdicts are set against."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import pandas as pd

from linkage_core.base.arrays import Ints
from linkage_core.base.memo import Memo
from linkage_core.cleaning import Field
from linkage_core.comparing.evidence import Evidence
from linkage_core.deciding.decisions import Decisions
from linkage_core.deciding.tally import Tally
from linkage_core.models.protocol import Scores
from linkage_core.reading.record_index import RecordIndex


@dataclass(frozen=True, eq=False)
class AuditBasis:
    evidence: Evidence
    scores: Scores
    decisions: Decisions
    """Without the audit's own verdicts. Only then does an audited pair stand for others."""
    tally: Tally
    links: Ints
    """Those that are exported, which follow the audit's verdicts too."""
    roster: RecordIndex
    fields: Callable[[], Mapping[str, Field]]
    seed: int
    memo: Memo = field(default_factory=Memo)


class AuditedRun(Protocol):
    """What is needed of a run."""

    def basis_of(self, audit: pd.DataFrame | None) -> AuditBasis: ...
