"""Multilevel search for a cut of low conductance whose sides each hold a given share of the mass."""

import numpy as np

from cheeger.cuts.measures import part_totals
from cheeger.cuts.multilevel import Multilevel, merged_starts
from cheeger.cuts.objective import worst_conductance
from cheeger.cuts.sweep import sweep
from cheeger.graph.csr import LABEL, Csr
from cheeger.linalg.dense import lapack_eigenpairs

_DENSE_STARTS = 300
_TURNS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, -1, 0]]).T  # Close eigenvalues leave the axes open.


def bisector(csr: Csr, balance: float, near: float, rng: np.random.Generator) -> Multilevel:
    """Return the search for a connected graph, where a conductance of about `near` is expected."""

    def starts(coarsest: Csr, _: int) -> list[np.ndarray]:
        found = merged_starts(coarsest, 2)
        if 3 < coarsest.n <= _DENSE_STARTS:
            for vector in (lapack_eigenpairs(coarsest, 3)[1] @ _TURNS).T:
                side, conductance = sweep(coarsest, vector, 0.9 * balance)
                if conductance < np.inf:
                    found.append(side.astype(LABEL))
        return found

    least_mass = balance * csr.mass.sum()
    objective = worst_conductance(csr, 4, near, least_mass)
    return Multilevel(2, objective, rng, starts, attempts=2, climb=2.0, spare_from=least_mass / 4)


def imbalance_and_conductance(csr: Csr, side: np.ndarray, balance: float) -> tuple[float, float]:
    """Return how far the lighter side's share falls short of `balance`, and the conductance. Less is better."""
    cuts, masses = part_totals(csr, side, 2)
    shortfall = balance - masses.min() / masses.sum()
    return float(shortfall) if shortfall > 1e-15 else 0.0, float(cuts[1] / masses.min()) if masses.min() > 0 else np.inf
