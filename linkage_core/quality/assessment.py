"""What a run offers of its quality."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from linkage_core.base.messages import Message
from linkage_core.quality.basis import AuditBasis
from linkage_core.quality.calibration import CalibrationBin, calibration
from linkage_core.quality.findings import Findings, interpret
from linkage_core.quality.model_figures import ModelFigures, belin_rubin, model_figures
from linkage_core.quality.rates import Rate, Rates
from linkage_core.quality.strata import LINKED, Stratum, column
from linkage_core.quality.unsure import Tilt

NOTABLE_RATIO = 1.5
NOTABLE_SHARE = 0.01


@dataclass(frozen=True)
class Unsure:
    """The audited pairs on which the clerks are unsure, or evenly split."""

    pairs: int
    settled: int
    """Pairs that were unsure at first and have since been decided."""
    best: Rates
    """If every unsure pair was decided rightly."""
    worst: Rates
    tilt: Tilt | None
    """None until settled pairs identify it. Till then the intervals span best and worst."""


@dataclass(frozen=True)
class Quality(Rates):
    precision: Rate
    recall: Rate
    source: Literal["model", "audit"]
    model: ModelFigures
    belin_rubin: Rate | None
    """Its estimate of FMR, once there are enough verdicts of both kinds."""
    unsure: Unsure | None
    warnings: list[str]
    strata: list[Stratum]
    calibration: list[CalibrationBin]
    tasks: int = 0
    """The audit tasks that have a verdict."""


def assess(basis: AuditBasis, audit: pd.DataFrame | None) -> Quality:
    findings = interpret(basis, audit)
    rates, strata, audited = findings.rates(), findings.strata(), findings.audited
    return Quality(
        **vars(rates),
        precision=rates.fmr.complement(),
        recall=rates.missed_match_rate.complement(),
        source="audit" if audited else "model",
        model=model_figures(basis, strata),
        belin_rubin=belin_rubin(basis, audited),
        unsure=_unsure(findings),
        warnings=_warnings(findings, strata),
        strata=strata,
        calibration=calibration(audited) if audited else [],
        tasks=len(np.unique(audited.task)) if audited else 0,
    )


def _unsure(findings: Findings) -> Unsure | None:
    audited = findings.audited
    if audited is None or not (is_unsure := np.isnan(audited.matches)).any():
        return None
    best, worst = (
        replace(findings, readings=[findings.case(best=x)]).rates() for x in (True, False)
    )
    settled = int((audited.was_unsure & ~is_unsure).sum())
    return Unsure(int(is_unsure.sum()), settled, best, worst, findings.tilt)


def _warnings(findings: Findings, strata: list[Stratum]) -> list[str]:
    if (audited := findings.audited) is None:
        return []
    share, expected = findings.unreached_share, column(strata, "expected_errors")
    warnings: list[str] = [Message("batch_unaudited", share=share)] * (share >= NOTABLE_SHARE)
    # The model is judged on its own decisions, and only on the verdicts that are sure.
    unaided = replace(findings, audited=replace(audited, mended=audited.mended * 0))
    errors = unaided.errors(findings.case(best=True))
    for errors_of, total, count in (
        (Message("false_links"), errors.false, float(expected[LINKED].sum())),
        (Message("missed_matches"), errors.missed, float(expected[~LINKED].sum())),
    ):
        _, low, high = total.figures
        if low > NOTABLE_RATIO * count + 1:
            warnings.append(Message("model_too_sure", expected=count, errors=errors_of))
        elif NOTABLE_RATIO * high + 1 < count:
            warnings.append(Message("model_too_gloomy", expected=count, errors=errors_of))
    return warnings
