"""Coarse groups for a graph that looks like a tree around every vertex, as large sparse random graphs do.

No edge there shows by itself whether it lies within a cluster. Moves would pair vertices blindly, level after level,
and lose the clusters on the way. So modularity is relaxed: each vertex has a unit vector in place of a label, and turns
it towards those of its neighbours (Javanmard, Montanari and Ricci-Tersenghi 2016). A cluster's vectors come to agree.
"""

import math

import numpy as np

from cheeger.graph.blocks import arc_count
from cheeger.graph.csr import LABEL, Csr
from cheeger.linalg.lanes import ONE, plus, rows, zero
from cheeger.multilevel.labels import singletons
from cheeger.runtime.hashing import scramble
from cheeger.runtime.jit import driver_subroutine, inlined, kernel, signed
from cheeger.runtime.prefetch import prefetch

DIMENSIONS = 16
SWEEPS = 10  # Each about doubles the clusters' part of the vectors, and later moves need only a hint.
_WIDTH = ONE * DIMENSIONS
_LINE = 16  # Entries to a cache line, in single precision.
_OVERSHOOT = 0.4  # Turning too far speeds the sweeps up, as in successive over-relaxation.
_AHEAD = 16  # Arcs.


@driver_subroutine
def relaxed_groups(csr: Csr, seed: int) -> np.ndarray:
    """Return labels below n for a connected graph. Vertices are together if their vectors' first signs agree."""
    n = len(csr.mass)
    vectors = _aligned_vectors(n)
    mean = np.zeros(DIMENSIONS)
    volume = csr.mass.sum()
    start_vectors(csr.mass, volume, seed, vectors, mean)
    everyone = singletons(n)
    for _ in range(SWEEPS):
        turn_vectors(csr, volume, everyone, vectors, mean)
    # About as many pairs of groups as arcs: few enough to show dense spots, and enough to keep clusters apart.
    signs = min(signed(math.log2(n)) - 1, round(math.log2(arc_count(csr)) / 2))
    labels = np.empty(n, LABEL)
    label_by_signs(vectors, signs, labels)
    return labels


@driver_subroutine
def _aligned_vectors(n: int) -> np.ndarray:
    storage = np.empty(n * DIMENSIONS + _LINE, np.float32)
    skip = -signed(storage.ctypes.data) // 4 % _LINE
    return storage[skip : skip + n * DIMENSIONS].reshape(n, DIMENSIONS)


@kernel
def start_vectors(mass: np.ndarray, volume: float, seed: int, vectors: np.ndarray, mean: np.ndarray) -> None:
    """Point the vectors in random directions, and add each one's share of the `volume` to `mean`."""
    stream = signed(scramble(seed))
    for u in range(len(mass)):
        bits = signed(scramble(stream + u))
        for axis in range(DIMENSIONS):
            vectors[u, axis] = (bits >> axis & 1) - 0.5
        _normalize(vectors, u)
        rows(mean, _WIDTH)[0] += mass[u] / volume * rows(vectors, _WIDTH)[u]


@kernel
def turn_vectors(csr: Csr, volume: float, chosen: np.ndarray, vectors: np.ndarray, mean: np.ndarray) -> None:
    """Turn each chosen vector towards its neighbours' and away from the `mean` of all, which is kept up to date."""
    indptr, indices, weights, mass = csr
    x = rows(vectors, _WIDTH)
    centre = rows(mean, _WIDTH)[0]
    last_arc = signed(indptr[len(mass)]) - 1
    for u in chosen:
        old = x[u]
        centre -= mass[u] / volume * old
        lightness = 1 / mass[u]  # A weight itself may be out of single precision's range.
        pull = zero(x)
        for arc in range(indptr[u], indptr[u + 1]):
            prefetch(vectors, indices[min(signed(arc) + _AHEAD, last_arc)])
            pull += weights[arc] * lightness * x[indices[arc]]
        x[u] = pull - centre
        _normalize(vectors, signed(u))
        x[u] -= _OVERSHOOT * old
        _normalize(vectors, signed(u))
        centre += mass[u] / volume * x[u]
    rows(mean, _WIDTH)[0] = centre


@kernel
def label_by_signs(vectors: np.ndarray, signs: int, labels: np.ndarray) -> None:
    for u in range(len(labels)):
        labels[u] = 0
        for axis in range(min(signs, DIMENSIONS)):
            labels[u] = 2 * labels[u] + (vectors[u, axis] > 0)


@inlined
def _normalize(vectors: np.ndarray, u: int) -> None:
    square = np.float32(1e-30)
    for axis in range(DIMENSIONS):
        square = plus(square, vectors[u, axis] * vectors[u, axis])
    rows(vectors, _WIDTH)[u] *= 1 / math.sqrt(square)
