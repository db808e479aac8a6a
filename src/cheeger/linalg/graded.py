"""Every eigenvalue of a small graph to high relative accuracy, however many orders of magnitude they span.

Elimination without subtraction gives each entry of a Cholesky factor to a few roundings. With complete pivoting, the
factor is a well-conditioned matrix times a diagonal one, and Jacobi's method finds all singular values of such a
product accurately (Demmel and Veselić 1992).
"""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from cheeger.errors import ConvergenceError
from cheeger.graph.csr import Csr
from cheeger.linalg.laplacian import centered
from cheeger.runtime.threads import checkpoint

_FAINT = 1e-12  # Share of the largest eigenvalue.


def graded_eigenpairs(csr: Csr, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return eigenvalues 2 to count + 1 of a connected graph, and their M-orthonormal vectors."""
    order, lower, pivots = _eliminate(csr)
    mass = csr.mass[order]
    factor = lower[:, :-1] * np.sqrt(pivots) / np.sqrt(mass)[:, None]
    # joba=0 asks for accuracy under any scaling of the columns, and jobp=0 forbids perturbing tiny entries.
    singular, left, right, scales, _, failed = lapack.dgejsv(factor, joba=0, jobp=0)
    if failed:
        raise ConvergenceError("Jacobi's method did not converge")
    singular *= scales[0] / scales[1]
    lowest = np.argsort(singular, kind="stable")[:count]
    values = singular[lowest] ** 2
    vectors = left[:, lowest] / np.sqrt(mass)[:, None]
    # A left singular vector's rounding can have more energy than a faint eigenvector, and would spoil its sweep.
    # Substitution from the right one makes each light vertex the mean of its neighbours.
    for column in np.flatnonzero(values < _FAINT * singular.max() ** 2):
        steps = singular[lowest[column]] * right[:, lowest[column]] / np.sqrt(pivots)
        vectors[:, column] = centered(solve_triangular(lower.T, np.r_[steps, 0.0], unit_diagonal=True), mass)
    return values, vectors[np.argsort(order)]


def _eliminate(csr: Csr) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return an order of the vertices, and in that order a unit triangle X and pivots p with L = X diag(p, 0) X'."""
    weights = csr.to_scipy().toarray()
    order = np.arange(csr.n)
    pivots = np.empty(csr.n - 1)
    for step in range(csr.n - 1):
        checkpoint()
        degrees = weights[step:, step:].sum(axis=1)
        stiffest = int(np.argmax(degrees / csr.mass[order[step:]]))
        pivots[step] = degrees[stiffest]
        pair = [step, step + stiffest]
        order[pair] = order[pair[::-1]]
        weights[pair] = weights[pair[::-1]]
        weights[:, pair] = weights[:, pair[::-1]]
        # The column keeps each neighbour's share of the pivot, and the neighbours are joined in a clique.
        shares = weights[step + 1 :, step]
        shares /= pivots[step]
        rest = weights[step + 1 :, step + 1 :]
        rest += np.outer(shares, weights[step, step + 1 :])
        np.fill_diagonal(rest, 0.0)
    return order, np.eye(csr.n) - np.tril(weights, -1), pivots
