"""Fellegi and Sunter's m and u, each a mixture of latent classes (Scanu 6.4).

    m(γ) = Σ_c π_c Π_k m_ck(γ_k)        u(γ) = Σ_d ρ_d Π_k u_dk(γ_k)

γ_k is a pair's level in comparison k. A missing value drops out of both products.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from linkage_core.base.arrays import Floats
from linkage_core.models.default.lookalikes import LookAlikes


@dataclass(frozen=True, eq=False)
class Mixture:
    log_cells: Floats
    """A column of log-probabilities for each class."""
    log_shares: Floats

    @classmethod
    def of(cls, cells: Floats, sizes: Floats) -> "Mixture":
        sizes = sizes + 1e-3
        return cls(np.log(cells), np.log(sizes / sizes.sum()))

    def expect(self, indicators: sparse.csr_array) -> tuple[Floats, Floats]:
        """Each log m(γ) or log u(γ), and a row for each class with its share of that."""
        if self.log_cells.shape != (indicators.shape[1], *self.log_shares.shape):
            raise ValueError("The classes were fitted to other comparisons.")
        parts = np.ascontiguousarray((indicators @ self.log_cells).T)
        parts += self.log_shares[:, None]
        top = parts.max(axis=0)
        parts = np.exp(parts - top, out=parts)
        total = parts.sum(axis=0)
        return top + np.log(total), parts / total


@dataclass(frozen=True, eq=False)
class SourcePair:
    """What is particular to the pairs between two of many sources, or within one."""

    one: int
    other: int
    matches: float
    m: Mixture
    u: Mixture


@dataclass(frozen=True, eq=False)
class LatentClasses:
    m: Mixture
    u: Mixture
    lookalikes: LookAlikes
    missingness_weight: float
    """For a pair that lacks many values. A nearly empty record is often of another population."""
    matches: float
    converged: bool = False
    source_pairs: tuple[SourcePair, ...] = ()
