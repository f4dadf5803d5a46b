"""The audit verdicts that are too surprising to rest on one look."""

import numpy as np
import pandas as pd

from linkage_core.deciding.tally import answered_rows, read_flags, read_votes
from linkage_core.quality.basis import AuditedRun
from linkage_core.quality.sampling import current_rows
from linkage_core.quality.strata import LINKED, error_chances, place_pairs
from linkage_core.reading.pair_names import NAME

CLERICAL_ERRORS = 0.05
"""The rate of clerical errors. Where the model errs less, such an error is the likelier cause."""


def likely_slips(run: AuditedRun, audit: pd.DataFrame) -> pd.DataFrame:
    """id_a and id_b of the pairs whose only verdict goes against a model that is sure.

    Such a pair stands for many others, so one wrong key on it would multiply an error rate.
    """
    basis, answered = run.basis_of(audit), answered_rows(audit)
    pair = audit.columns.intersection(NAME)
    answered = current_rows(basis, answered) if len(answered) else answered
    lone = answered[~answered.duplicated(pair, keep=False)]
    lone = lone[~read_flags(lone, "final", False)]
    if lone.empty:
        return lone[pair]
    stratum, log_odds = place_pairs(basis, basis.roster.keys_of(lone))
    contradicts = read_votes(lone) == np.where(LINKED[stratum], -1, 1)
    is_surprising = error_chances(stratum, log_odds) < CLERICAL_ERRORS
    return lone.loc[contradicts & is_surprising, pair]
