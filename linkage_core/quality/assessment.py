"""What a run offers of its quality."""

from typing import TYPE_CHECKING

import pandas as pd

from linkage_core.quality.rates import Quality, model_quality

if TYPE_CHECKING:
    from linkage_core.run import Run


def draw_audit(run: "Run", size: int, seed: int) -> pd.DataFrame:
    raise NotImplementedError


def assess(run: "Run", audit: pd.DataFrame | None) -> Quality:
    return model_quality(run.decisions.resolution, run.evidence.layout)
