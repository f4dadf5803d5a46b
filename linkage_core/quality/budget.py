"""Share a budget of tasks between review and the audit.

What can be published of a linkage is an upper limit on its errors. Review lowers that limit by
mending errors, and the audit by narrowing its intervals. Each task goes where it lowers it more.
"""

import numpy as np

from linkage_core.quality.basis import AuditedRun
from linkage_core.quality.margins import LARGEST_AUDIT, rates_after
from linkage_core.quality.strata import Stratum, column

STEPS = 50


def audit_reserve(run: AuditedRun, strata: list[Stratum], tasks_left: int) -> int:
    """How many of the tasks that are left should go to the audit, while review goes on.

    Verdicts in review also teach the model, which this count leaves out. So the audit never gets
    more than half of the whole budget while review has uncertain pairs for the other half.
    """
    basis = run.basis_of(None)
    decisions, audited = basis.decisions, column(strata, "tasks").sum()
    is_open = decisions.is_uncertain & decisions.is_left_to_model
    mended = np.cumsum([0, *np.sort(decisions.resolution.expected_errors[is_open])[::-1]])
    half = (tasks_left + len(basis.tally.votes) + audited) / 2 - audited
    most = np.clip(max(half, tasks_left - max(decisions.work_left, half)), 0, max(tasks_left, 0))

    def upper_limit(tasks: int) -> float:
        rates = rates_after(strata, tasks)
        errors = sum(each.high * each.denominator for each in (rates.fmr, rates.fnr))
        return float(errors - mended[np.clip(tasks_left - tasks, 0, len(mended) - 1)])

    choices: list[int] = np.linspace(0, min(most, LARGEST_AUDIT), STEPS).astype(int).tolist()
    return min(choices, key=upper_limit)
