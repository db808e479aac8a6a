"""The baseline for decompositions: plain recursive spectral bisection in SciPy, until half of λ2 reaches phi."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cheeger.cuts.batch import ENUMERATED_SIZE


def second_eigenpair(matrix, peers):
    """By whichever of LAPACK, a sparse factorisation and preconditioned LOBPCG suits the size and density."""
    n, degrees = matrix.shape[0], peers.degrees(matrix)
    if n <= 300:
        scale = degrees**-0.5
        values, vectors = scipy.linalg.eigh(
            np.eye(n) - matrix.toarray() * scale * scale[:, None], subset_by_index=(0, 1)
        )
        return values[1], vectors[:, 1] * scale
    vector = (peers.shift_invert if n < 3000 else peers.lobpcg_chol)(matrix, 2)[:, 0]
    return peers.rayleigh(matrix, vector), vector


def exact_conductance(matrix):
    n, dense = matrix.shape[0], matrix.toarray()
    sides = (np.arange(1, 1 << (n - 1))[:, None] >> np.arange(n) & 1).astype(float)
    volumes = sides @ dense.sum(axis=1)
    return (((sides @ dense) * (1 - sides)).sum(axis=1) / np.minimum(volumes, dense.sum() - volumes)).min()


def recursive_bisection(matrix, phi, peers):
    """It only estimates each λ2 and proves nothing, which is to its advantage."""
    labels, count, pending = np.empty(matrix.shape[0], int), 0, [(np.arange(matrix.shape[0]), matrix)]
    while pending:
        vertices, inner = pending.pop()
        pieces, sides = connected_components(inner, directed=False)
        if pieces == 1 and len(vertices) > 1:
            value, vector = second_eigenpair(inner, peers)
            if value / 2 < phi and (len(vertices) > ENUMERATED_SIZE or exact_conductance(inner) < phi):
                pieces, sides = 2, peers.sweep(inner, vector).astype(int)
        if pieces == 1:
            labels[vertices], count = count, count + 1
        else:
            groups = np.split(np.argsort(sides, kind="stable"), np.cumsum(np.bincount(sides))[:-1])
            pending += [(vertices[group], sp.csr_array(inner[group][:, group])) for group in groups]
    return labels
