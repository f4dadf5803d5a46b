"""Data with known parameters, for the analyses."""

import numpy as np
import pandas as pd
from scipy.special import expit


def with_income(files, seed=0):
    """income = 1 + 2 × schooling + hours / 2 + noise, and 3 more for those who are not in A."""
    rng = np.random.default_rng(seed)
    a = files.a.assign(schooling=rng.normal(size=len(files.a)))
    a["region"] = np.where(a["schooling"] > 0, "north", "south")
    of_match = a.set_index("id")["schooling"][files.truth["id_a"]].set_axis(files.truth["id_b"])
    own, (other, hours, noise) = files.b["id"].map(of_match), rng.normal(size=(3, len(files.b)))
    schooling = own.fillna(pd.Series(other))
    hours = 40 + hours + schooling / 2
    income = 1 + 2 * schooling + hours / 2 + noise / 2 + 3 * own.isna()
    return a, files.b.assign(hours=hours, income=income.round(2))


def labelled_table(rows, gamma, seed=0):
    """A third of the missing labels are followed up."""
    rng = np.random.default_rng(seed)
    x1, x2 = rng.normal(size=(2, rows))
    truth = rng.random(rows) < expit(x1 - x2 - 0.7)
    is_missing = rng.random(rows) < expit(-1 + gamma * truth)
    words = np.where(truth, "yes", "no")
    return pd.DataFrame({
        "x1": x1,
        "x2": x2,
        "label": np.where(is_missing, "", words),
        "followed": np.where(is_missing & (rng.random(rows) < 1 / 3), words, ""),
        "truth": words,
    })  # fmt: skip
