"""Four files that use the same ids and differ in their headers, and a clerk who knows the truth."""

from dataclasses import dataclass

import pandas as pd

from linkage_core import synthetic

LABELS = ["Register", "Cohort", "Admissions", "Deaths"]
HEADERS = [{}, {"surname": "family_name"}, {"surname": "LASTNAME"}, {"town": "place"}]


@dataclass
class FourFiles:
    tables: list[pd.DataFrame]
    truth: set[frozenset]
    """Each match as its two records, and each of those as its source and id."""

    def groups(self, task):
        """What a clerk who is always right makes of a task."""
        shown = [(record["file"], record["id"]) for record in task["records"]]
        return [
            min(n for n, other in enumerate(shown) if other == own or {other, own} in self.truth)
            for own in shown
        ]


def four_files(rows=(300, 250, 200, 150), seed=0):
    """Only the third repeats people. The fourth lacks the last column."""
    made = synthetic.many_files(rows, noise=[1, 3, 5, 3], repeats=[0, 0, 0.15, 0], seed=seed)
    numbers = {key: str(n) for file in made.files for n, key in enumerate(file["id"], 1)}
    tables = [
        file.assign(id=file["id"].map(numbers)).rename(columns=headers)
        for file, headers in zip(made.files, HEADERS, strict=True)
    ]
    tables[3] = tables[3].iloc[:, :-1]
    truth = made.truth.assign(**{x: made.truth[x].map(numbers) for x in ("id_a", "id_b")})
    return FourFiles(tables, named_pairs(truth))


def named_pairs(table):
    columns = table[["source_a", "id_a", "source_b", "id_b"]].itertuples(index=False)
    return {frozenset([(a, one), (b, other)]) for a, one, b, other in columns}
