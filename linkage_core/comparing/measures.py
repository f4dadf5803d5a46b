"""Ways to measure how alike two different values of a field are.

A measure takes the field and two arrays of value codes, and returns one result for each pair.
"""

from collections.abc import Callable
from typing import Any

import jellyfish
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA, Jaro, JaroWinkler, Prefix
from scipy import sparse

from linkage_core.arrays import Bools, Floats, Ints, pair_keys, positions_in
from linkage_core.cleaning import Field
from linkage_core.cleaning.nicknames import nickname_pairs
from linkage_core.comparing.vectors import bigram_vectors, cosines, tfidf_vectors

LONGEST_SEARCHED = 80
"""Words."""

Measure = Callable[[Field, Ints, Ints], NDArray[Any]]


def _by_rapidfuzz(scorer: Callable[..., float]) -> Measure:
    return lambda field, x, y: process.cpdist(field.texts[x], field.texts[y], scorer=scorer)


def _by_cosine(vectors: Callable[[Field], sparse.csr_array]) -> Measure:
    return lambda field, x, y: cosines(field.derived(vectors), x, y)


def _same(key: Callable[[Field], Ints]) -> Measure:
    return lambda field, x, y: (
        (field.derived(key)[x] == field.derived(key)[y]) & (field.derived(key)[x] >= 0)
    )


def coded(keys: pd.Series) -> Ints:
    """Equal keys get equal codes, and an empty key gets -1."""
    return keys.mask(keys == "").factorize()[0]


def codes_in(field: Field, values: pd.Series) -> Ints:
    """Each value's code in the field, or -1."""
    found = pc.index_in(pa.array(values), pa.array(field.values))
    return np.asarray(found.fill_null(-1))


def lengths(field: Field) -> Ints:
    return field.values.str.len().to_numpy(dtype=np.int32)


def first_letters(field: Field) -> Ints:
    return coded(field.values.str[:1])


def _phonetic(field: Field, code: Callable[[str], str]) -> Ints:
    texts = (text if text.isascii() else anyascii(text) for text in field.texts)
    return coded(pd.Series(list(map(code, texts)), dtype="str"))


def sounds(field: Field) -> Ints:
    return _phonetic(field, jellyfish.metaphone)


def soundexes(field: Field) -> Ints:
    return _phonetic(field, jellyfish.soundex)


def numbers(field: Field) -> Floats:
    parsed = pd.to_numeric(field.values, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(parsed), parsed, np.nan)


def day_numbers(field: Field) -> Floats:
    dates = pd.to_datetime(field.values, format="%Y%m%d", errors="coerce")
    days = dates.to_numpy(dtype="datetime64[D]").astype(np.int64)
    return np.where(dates.isna() | (field.derived(lengths) != 8), np.nan, days)


def _nickname_keys(field: Field) -> Ints:
    codes = codes_in(field, pd.Series(np.ravel(list(nickname_pairs())), dtype="str"))
    known = codes.reshape(-1, 2)[(codes.reshape(-1, 2) >= 0).all(axis=1)]
    return np.sort(pair_keys(known[:, 0], known[:, 1]))


def nickname(field: Field, x: Ints, y: Ints) -> Bools:
    keys = field.derived(_nickname_keys)
    result = np.isin(x, keys >> 32, kind="table") if len(keys) else np.zeros(len(x), bool)
    result[result] = positions_in(keys, pair_keys(x[result], y[result])) >= 0
    return result


def initial(field: Field, x: Ints, y: Ints) -> Bools:
    """One value is only the first letter of the other."""
    shorter = np.minimum(field.derived(lengths)[x], field.derived(lengths)[y])
    return (shorter == 1) & _same(first_letters)(field, x, y)


def contained(field: Field, x: Ints, y: Ints) -> Bools:
    """One value is the other cut short, or has all of its words among the other's."""
    shorter = np.minimum(field.derived(lengths)[x], field.derived(lengths)[y])
    result = (shorter >= 3) & _same(first_letters)(field, x, y)
    result[result] = (
        _by_rapidfuzz(Prefix.similarity)(field, x[result], y[result]) == shorter[result]
    )
    words = field.derived(_words)
    counts = np.diff(words.indptr)
    several = np.flatnonzero((np.maximum(counts[x], counts[y]) > 1) & (shorter >= 3))
    x, y = x[several], y[several]
    result[several] |= cosines(words, x, y) == np.minimum(counts[x], counts[y])
    return result


def token_matrix(tokens: pa.Array) -> sparse.csr_array:
    """A row for each list of texts, with a 1 for each text in it that is not empty."""
    flat = pc.list_flatten(tokens)
    coded_tokens, is_text = pc.dictionary_encode(flat), np.asarray(pc.binary_length(flat)) > 0
    places = np.asarray(pc.list_parent_indices(tokens)), np.asarray(coded_tokens.indices)
    matrix = sparse.csr_array(
        (np.ones(is_text.sum(), np.float32), (places[0][is_text], places[1][is_text])),
        shape=(len(tokens), max(len(coded_tokens.dictionary), 1)),
    )
    matrix.data[:] = 1
    return matrix


def _split(field: Field, pattern: str) -> sparse.csr_array:
    texts = pa.table({"": field.values}).column(0).combine_chunks()
    return token_matrix(pc.split_pattern_regex(texts, pattern))


def _words(field: Field) -> sparse.csr_array:
    return _split(field, " ")


def _digit_runs(field: Field) -> sparse.csr_array:
    return _split(field, r"\D+")


def _code_matrix(field: Field) -> sparse.csr_array:
    """The model and serial numbers in each value, also where spaces break them up."""
    words = [text.split()[:LONGEST_SEARCHED] for text in field.texts]
    codes = {word for row in words for word in row if len(word) >= 4 and not word.isalpha()}
    joined = (
        {"".join(row[at : at + run]) for at in range(len(row)) for run in range(1, 5)}
        for row in words
    )
    matrix = token_matrix(
        pa.array([sorted(found & codes) for found in joined], pa.list_(pa.string()))
    )
    # A high power lets the rarest shared code stand out in a plain sum of products.
    matrix.data = (matrix.T @ field.counts).astype(np.float32)[matrix.indices] ** -4
    return matrix


def code_rows(field: Field, x: Ints, y: Ints) -> Floats:
    """About how many records hold the rarest model or serial number that the values share."""
    return (cosines(field.derived(_code_matrix), x, y).astype(float) + 1e-300) ** (-1 / 8) - 0.01


def same_numbers(field: Field, x: Ints, y: Ints) -> Bools:
    """Every number in one value is also in the other."""
    runs = field.derived(_digit_runs)
    fewer = np.minimum(np.diff(runs.indptr)[x], np.diff(runs.indptr)[y])
    return (fewer > 0) & (cosines(runs, x, y) == fewer)


def shared_number(field: Field, x: Ints, y: Ints) -> Bools:
    return cosines(field.derived(_digit_runs), x, y) > 0


def difference(field: Field, x: Ints, y: Ints) -> Floats:
    return np.abs(field.derived(numbers)[x] - field.derived(numbers)[y])


def relative_difference(field: Field, x: Ints, y: Ints) -> Floats:
    sizes = np.abs(field.derived(numbers))
    return difference(field, x, y) / np.maximum(np.maximum(sizes[x], sizes[y]), 1e-300)


def days_apart(field: Field, x: Ints, y: Ints) -> Floats:
    return np.abs(field.derived(day_numbers)[x] - field.derived(day_numbers)[y])


def day_month_swapped(field: Field, x: Ints, y: Ints) -> Bools:
    dates = field.derived(numbers)
    swapped = dates // 10_000 * 10_000 + dates % 100 * 100 + dates // 100 % 100
    return swapped[x] == dates[y]


def first_of_year(field: Field, x: Ints, y: Ints) -> Bools:
    """The years agree, and one date is 1 January, as when only the year was known."""
    dates = field.derived(numbers)
    years, is_first = dates // 10_000, dates % 10_000 == 101
    return (years[x] == years[y]) & (is_first[x] | is_first[y])


TESTS: dict[str, Measure] = {
    "initial": initial,
    "nickname": nickname,
    "contained": contained,
    "sounds_alike": _same(sounds),
    "soundex": _same(soundexes),
    "same_numbers": same_numbers,
    "shared_number": shared_number,
    "day_month_swapped": day_month_swapped,
    "first_of_year": first_of_year,
}
SIMILARITIES: dict[str, Measure] = {
    "jaro": _by_rapidfuzz(Jaro.similarity),
    "jaro_winkler": _by_rapidfuzz(JaroWinkler.similarity),
    "prefix": _by_rapidfuzz(Prefix.similarity),
    "bigrams": _by_cosine(bigram_vectors),
    "tfidf": _by_cosine(tfidf_vectors),
}
DISTANCES: dict[str, Measure] = {
    "edits": _by_rapidfuzz(OSA.distance),
    "difference": difference,
    "relative_difference": relative_difference,
    "code_rows": code_rows,
    "days_apart": days_apart,
}
