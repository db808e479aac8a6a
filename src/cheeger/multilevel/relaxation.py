"""Coarse groups for a graph that looks like a tree around every vertex, as large sparse random graphs do.

No edge there shows by itself whether it lies within a cluster. Moves would pair vertices blindly, level after level,
and lose the clusters on the way. So modularity is relaxed: each vertex has a unit vector in place of a label, and turns
it towards those of its neighbours (Javanmard, Montanari and Ricci-Tersenghi 2016). A cluster's vectors come to agree.
"""

import math

import numpy as np

from cheeger.graph.blocks import arc_count
from cheeger.graph.csr import LABEL, Csr
from cheeger.linalg.lanes import ONE, rows, zero
from cheeger.runtime.hashing import scramble
from cheeger.runtime.jit import driver_subroutine, inlined, signed, subroutine
from cheeger.runtime.prefetch import prefetch

_DIMENSIONS = 16
_WIDTH = ONE * _DIMENSIONS
_LINE = 8  # Entries to a cache line.
_SWEEPS = 10  # Each about doubles the clusters' part of the vectors, and later moves need only a hint.
_OVERSHOOT = 0.4  # Turning too far speeds the sweeps up, as in successive over-relaxation.
_AHEAD = 16  # Arcs.


@driver_subroutine
def relaxed_groups(csr: Csr, seed: int) -> np.ndarray:
    """Return labels below n for a connected graph. Vertices are together if their vectors' first signs agree."""
    n = len(csr.mass)
    vectors = _aligned_vectors(n)
    _relax(csr, signed(scramble(seed)), vectors)
    # About as many pairs of groups as arcs: few enough to show dense spots, and enough to keep clusters apart.
    signs = min(_DIMENSIONS, signed(math.log2(n)) - 1, round(math.log2(arc_count(csr)) / 2))
    labels = np.zeros(n, LABEL)
    for u in range(n):
        for axis in range(signs):
            labels[u] = 2 * labels[u] + (vectors[u, axis] > 0)
    return labels


@driver_subroutine
def _aligned_vectors(n: int) -> np.ndarray:
    storage = np.empty(n * _DIMENSIONS + _LINE)
    skip = -signed(storage.ctypes.data) // 8 % _LINE
    return storage[skip : skip + n * _DIMENSIONS].reshape(n, _DIMENSIONS)


@subroutine
def _relax(csr: Csr, stream: int, vectors: np.ndarray) -> None:
    indptr, indices, weights, mass = csr
    x = rows(vectors, _WIDTH)
    second_lines = vectors[:, _LINE:]
    volume = 0.0
    total = zero(_WIDTH)
    for u in range(len(mass)):
        bits = signed(scramble(stream + u))
        for axis in range(_DIMENSIONS):
            vectors[u, axis] = (bits >> axis & 1) - 0.5
        _normalize(vectors, u)
        volume += mass[u]
        total += mass[u] * x[u]

    last_arc = signed(indptr[len(mass)]) - 1
    for _ in range(_SWEEPS):
        for u in range(len(mass)):
            old = x[u]
            total -= mass[u] * old
            pull = total * (-mass[u] / volume)
            for arc in range(indptr[u], indptr[u + 1]):
                coming = indices[min(signed(arc) + _AHEAD, last_arc)]
                prefetch(vectors, coming)
                prefetch(second_lines, coming)
                pull += weights[arc] * x[indices[arc]]
            x[u] = pull * (1 / mass[u])  # The square of a weight could overflow.
            _normalize(vectors, u)
            x[u] -= _OVERSHOOT * old
            _normalize(vectors, u)
            total += mass[u] * x[u]


@inlined
def _normalize(vectors: np.ndarray, u: int) -> None:
    square = 1e-300
    for axis in range(_DIMENSIONS):
        square += vectors[u, axis] ** 2
    rows(vectors, _WIDTH)[u] *= 1 / math.sqrt(square)
