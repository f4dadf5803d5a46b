"""Values of erased records in free text."""

import pandas as pd

from linkage_core.linkage.batches.quotations import Quotations, unshared_terms


def test_only_what_no_other_record_has_is_blanked():
    erased = ["Ann Zéphyr", "1981-02-03", "A-17", "王小明", "F", "Leeds"]
    others = ["Ann Lee", "1981-03-02", "A-18", "王大明", "LEEDS"]
    quotations = Quotations(unshared_terms(erased, [pd.Series(others, dtype="str")]))
    said = "Ann of Leeds (F), ZÉPHYR, born 1981/02/03 as a-17, not A-170. 不是王小明吗"
    assert quotations.blanked(said) == "Ann of Leeds (F), …, born … as …, not A-170. 不是…吗"
