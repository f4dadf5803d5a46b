"""The column of scores, and which pairs they make links."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit

from linkage_core.base.arrays import Bools, Floats
from linkage_core.base.errors import refusal
from linkage_core.base.messages import Message
from linkage_core.base.texts import as_arrow
from linkage_core.importing.columns import simplified
from linkage_core.importing.links import Scale


@dataclass(frozen=True, eq=False)
class RowScores:
    """As in `ImportedLinks`, for each row of the table."""

    probability: Floats
    is_link: Bools
    scale: Scale = "none"
    cut: float = 0.5
    threshold: float | None = None
    notes: tuple[Message, ...] = ()


def numbers_in(texts: pd.Series) -> Floats:
    """NaN for what is no number. A decimal comma and a per cent sign are allowed."""
    try:
        return np.array(as_arrow(texts).cast(pa.float64()))
    except pa.ArrowInvalid:
        plain = texts.str.strip().str.removesuffix("%").str.replace(",", ".")
        return np.array(pd.to_numeric(plain, errors="coerce"), float)


def checked_numbers(texts: pd.Series, file: str) -> Floats:
    values = numbers_in(texts)
    if len(bad := texts[np.isnan(values)]):
        row, value = bad.index[0], bad.iloc[0]
        raise refusal("score_not_a_number", file=file, row=row, column=texts.name, value=value)
    return values


def read_scores(texts: pd.Series, role: str, threshold: float | None, file: str) -> RowScores:
    """A link is above even odds, or else at or above the threshold, as in Splink and fastLink."""
    values, column = checked_numbers(texts, file), str(texts.name)
    has_sign = bool(texts.str.endswith("%").any())
    is_share = has_sign or ((values >= 0) & (values <= 1)).all()
    if role == "weight" or (role == "score" and not is_share):
        if simplified(column) == "match_weight":
            # Splink's is the log₂ of the odds, with the prior odds in it.
            is_link = values > 0 if threshold is None else values >= threshold
            cut = float(expit((threshold or 0) * np.log(2)))
            return RowScores(expit(values * np.log(2)), is_link, "probability", cut, cut)
        if threshold is None:
            raise refusal(
                "weights_need_threshold",
                file=file,
                column=column,
                low=values.min(),
                high=values.max(),
            )
        probability = expit((values - threshold) * np.log(2))
        return RowScores(probability, values >= threshold, "weight", threshold=threshold)
    if len(bad := texts[(values < 0) | (values > 100)]):
        raise refusal(
            "score_not_a_probability", file=file, column=column, row=bad.index[0], value=bad.iloc[0]
        )
    # Rounding can leave a probability just above 1.
    whole = 100 if has_sign or values.max(initial=0) > 1.001 else 1
    cut = 0.5 if threshold is None else threshold / (whole if threshold > 1 else 1)
    if not 0 <= cut <= 1:
        raise refusal("threshold_not_a_probability", file=file, column=column, threshold=threshold)
    probability = np.minimum(values / whole, 1)
    is_link = probability > cut if threshold is None else probability >= cut
    notes = (Message("scores_are_percentages", file=file, column=column),) if whole > 1 else ()
    return RowScores(probability, is_link, "probability", cut, cut, notes)
