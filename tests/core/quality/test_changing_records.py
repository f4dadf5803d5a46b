"""An audit stays valid through corrections, deletions and a full refit."""

import numpy as np
import pandas as pd
import pytest

from linkage_core import Registry, link, synthetic
from linkage_core.quality.slips import likely_slips
from linkage_core.quality.weighting import weighted_audit
from tests.core.quality.linkages import holds, true_rates
from tests.support.scoring import answered, can_be_told


@pytest.mark.parametrize("relinked", [False, True])
def test_the_estimates_are_unbiased_after_records_have_changed(relinked):
    files = synthetic.two_files(1200, noise=2.5)
    a, b = files.a[:1000], files.b
    stored = Registry.of(link(a, b), a, b)
    new_a = files.a[250:].copy()
    new_a.loc[:450, ["surname", "postcode"]] = ""
    changed = stored.add(new_a, "a", mode="replace", as_it_is=True)
    last = changed.relink() if relinked else changed
    truth = can_be_told(files.truth[files.truth["id_a"].isin(new_a["id"])], new_a, b, last.run)
    reports = []
    for seed in range(15):
        before = answered(stored.run.audit_sample(250, seed), files.truth)
        assert "has not reached" in last.run.quality(before).warnings[0]
        audit = pd.concat([before, last.extend_audit(before, seed)])
        audit = answered(audit.drop(columns="verdict"), truth)
        reports.append(last.run.quality(audit))
    assert weighted_audit(last.run, audit)["id_a"].isin(new_a["id"]).all()
    assert likely_slips(last.run, audit)["id_a"].isin(new_a["id"]).all()
    for name, true in true_rates(last.run, truth).items():
        rates = [getattr(report, name) for report in reports]
        assert sum(holds(rate, true) for rate in rates) >= 13
        assert np.mean([rate.estimate for rate in rates]) == pytest.approx(true, rel=0.25)
    assert not any("has not reached" in warning for warning in reports[-1].warnings)
