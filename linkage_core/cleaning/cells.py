"""A field's cells in one source. A cell may list alternatives, which are cleaned one by one."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from linkage_core.base.arrays import Ints, places_in_group, ranges
from linkage_core.base.texts import as_arrow
from linkage_core.cleaning.columns import Extraction, Written, field_values
from linkage_core.cleaning.stand_ins import find_stand_ins
from linkage_core.reading import Dataset
from linkage_core.spec import FieldSpec

JOINT = " | "
"""It stands between the alternatives of a cleaned value."""
NEXT_COLUMN = "\x01"
AROUND_ITEMS = " \t\r\n[]\"'"
"""Programs write lists with brackets and quotes."""
MOST_ALTERNATIVES = 10
"""Later ones are not looked at."""


class Cells:
    """`known` is how the values were taken from the source's earlier records."""

    def __init__(
        self, spec: FieldSpec, dataset: Dataset, source: int, known: Extraction | None = None
    ) -> None:
        cells = field_values(spec, dataset, source, known)
        for column in spec.also(source):
            alone = spec.with_source(source, columns=(column,), part=None)
            cells = cells.joined(field_values(alone, dataset, source, known), NEXT_COLUMN)
        if spec.stand_ins and (columns := spec.stand_ins.columns(source)):
            records = find_stand_ins(dataset, columns, spec.stand_ins.names)
            cells = _emptied(cells, records.index.to_numpy())
        self.spec, self.codes, self.singles = spec, cells.codes, cells
        """`codes` holds each record's cell. `singles` has an entry for each of its alternatives."""
        if spec.has_alternatives:
            lists = pc.split_pattern_regex(as_arrow(cells.values), separator_pattern(spec))
            values = pd.Series(pd.array(lists.values, dtype="str")).str.strip(AROUND_ITEMS)
            starts = np.asarray(lists.offsets)
            self._sizes = np.diff(starts)
            entries = ranges(starts[cells.codes], self._sizes[cells.codes])
            values = values.mask(values.isin(spec.missing), "")
            self.singles = Written(entries, values, cells.extraction)

    def joined(self, cleaned: pd.Series) -> pd.Series:
        """From the cleaned values of `singles` to that of each cell."""
        if not self.spec.has_alternatives:
            return cleaned
        cell = np.repeat(np.arange(len(self._sizes)), self._sizes)
        listed = pd.DataFrame({"cell": cell, "value": cleaned})[cleaned != ""].drop_duplicates()
        listed = listed[places_in_group(listed["cell"].to_numpy()) < MOST_ALTERNATIVES]
        starts = np.searchsorted(listed["cell"], np.arange(len(self._sizes) + 1))
        lists = pa.LargeListArray.from_arrays(starts, as_arrow(listed["value"]))
        joined = pc.binary_join(lists, pa.scalar(JOINT, pa.large_string()))
        return pd.Series(pd.array(joined, dtype="str"))


def separator_pattern(spec: FieldSpec) -> str:
    """A separator that is a word, such as "aka", counts only as a whole word and in any case."""
    words = [rf"\b{re.escape(each)}\b" for each in spec.separators if each[0].isalpha()]
    marks = [re.escape(each) for each in spec.separators if not each[0].isalpha()]
    return "(?i)" + "|".join([NEXT_COLUMN, *marks, *words])


def _emptied(cells: Written, records: Ints) -> Written:
    codes = cells.codes.copy()
    codes[records] = len(cells.values)
    used, codes = np.unique(codes, return_inverse=True)
    values = pd.concat([cells.values, pd.Series([""], dtype="str")]).iloc[used]
    return Written(codes, values.reset_index(drop=True), cells.extraction)
