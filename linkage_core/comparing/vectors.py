"""Texts as sparse vectors of their character n-grams."""

import numpy as np
import pandas as pd
from scipy import sparse

from linkage_core.arrays import Floats, Ints, compiled, ranges
from linkage_core.cleaning import Field

LONGEST_TEXT = 400


def code_points(values: pd.Series) -> tuple[Ints, Ints]:
    """All the values' characters, end to end, and the length of each value."""
    characters = np.frombuffer("".join(values.tolist()).encode("utf-32-le"), np.uint32)
    return characters, values.str.len().to_numpy(dtype=np.int64)


def ngram_matrix(values: pd.Series, n: int) -> sparse.csr_array:
    """A row for each value, with a 1 for each n-gram in it. Spaces are left out."""
    padded = " " + values.str.replace(" ", "", regex=False).str[:LONGEST_TEXT] + " "
    characters, lengths = code_points(padded)
    grams_each = np.maximum(lengths - n + 1, 0)
    starts = ranges(np.cumsum(lengths) - lengths, grams_each)
    grams = np.zeros(len(starts), np.int64)
    for offset in range(n):
        grams = (grams << 21) | characters[starts + offset]
    columns, distinct = pd.factorize(grams)
    matrix = sparse.csr_array(
        (np.ones(len(grams), np.float32), columns, np.concatenate([[0], np.cumsum(grams_each)])),
        shape=(len(values), max(len(distinct), 1)),
    )
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scale each row to length 1, in place."""
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
    return matrix


def bigram_vectors(field: Field) -> sparse.csr_array:
    return unit_rows(ngram_matrix(field.values, 2))


def tfidf_vectors(field: Field) -> sparse.csr_array:
    """Trigrams, each weighted by how few records have it."""
    matrix = ngram_matrix(field.values, 3)
    records_with = matrix.T @ field.counts
    matrix.data *= np.log1p(field.counts.sum() / np.maximum(records_with, 1))[matrix.indices]
    return unit_rows(matrix)


def cosines(vectors: sparse.csr_array, left: Ints, right: Ints) -> Floats:
    return _row_products(
        vectors.indptr, vectors.indices, vectors.data, vectors.shape[1], left, right
    )


@compiled
def _row_products(
    starts: Ints, columns: Ints, weights: Floats, width: int, left: Ints, right: Ints
) -> Floats:
    products = np.zeros(len(left), np.float32)
    spread = np.zeros(width, np.float32)
    for pair in range(len(left)):
        one, other = left[pair], right[pair]
        if pair == 0 or left[pair - 1] != one:
            for at in range(starts[one], starts[one + 1]):
                spread[columns[at]] = weights[at]
        for at in range(starts[other], starts[other + 1]):
            products[pair] += spread[columns[at]] * weights[at]
        if pair + 1 == len(left) or left[pair + 1] != one:
            for at in range(starts[one], starts[one + 1]):
                spread[columns[at]] = 0
    return products
