"""Verdicts as Splink's table of clerical labels."""

import numpy as np
import pandas as pd

from linkage_core.importing.labels import LABEL
from linkage_core.linkage.run import Run
from linkage_core.reading.pair_names import with_sources
from linkage_core.spec.letters import LETTERS


def splink_labels(run: Run, id_column: str = "unique_id") -> pd.DataFrame:
    """A row for each pair that review or the audit has decided, with 1 for a match and else 0.

    `id_column` is Splink's unique_id_column_name. The sources have the names that an imported
    table gave them, or else their letters.
    """
    tally, count = run.all_verdicts, len(run.roster.ids)
    pairs = with_sources(run.roster.pairs(tally.keys[tally.lead != 0]), count)
    given = run.imported.source_names if run.imported else ()
    names = {letter: name for letter, name in zip(LETTERS, given, strict=False) if name}
    columns = {}
    for ours, theirs in ("al", "br"):
        if count > 1:
            columns[f"source_dataset_{theirs}"] = pairs[f"source_{ours}"].replace(names)
        columns[f"{id_column}_{theirs}"] = pairs[f"id_{ours}"]
    labels = (tally.lead[tally.lead != 0] > 0).astype(np.int64)
    return pd.DataFrame(columns).assign(**{LABEL: labels})
