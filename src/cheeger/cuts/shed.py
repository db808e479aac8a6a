"""Many sparse cuts from one vector: every appendage of a graph on which a low eigenvector lives."""

import numpy as np

from cheeger.graph.csr import INDEX, LABEL, Csr
from cheeger.graph.forest import find_root
from cheeger.linalg.chebyshev import filter_degree, low_pass
from cheeger.linalg.engine import ROUGH_TOL
from cheeger.linalg.laplacian import Laplacian
from cheeger.runtime.jit import kernel, signed

_BAND = 1.3  # The filter damps eigenvalues above this multiple of the target.
_MOST_DEGREE = 500  # Under so low a target there are few cuts to take, and the Fiedler vector must do.
_TRUNCATION = 2.5  # Cutting an eigenvector off at the edge of its appendage may raise its Rayleigh quotient so much.
_CUT, _MASS, _ENERGY, _SQUARE, _QUOTIENT, _BEST = range(6)


def shed(
    laplacian: Laplacian, phi: float, fiedler: np.ndarray, heaviest: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return two labellings of disjoint light sets, from 1 up, with 0 for the rest.

    The sets of the first have conductance under `phi`. Those of the second hold an eigenvalue too low to prove it.

    Low-pass noise is a mixture of all those eigenvectors, so its magnitude has a hill on each appendage. One sweep from
    the top grows all the hills at once, and each remembers its sparsest extent.
    """
    csr = laplacian.csr
    target = 2 * phi / (1 - 2 * ROUGH_TOL)
    height = np.abs(fiedler)
    if filter_degree(csr.n, _BAND * target, target) <= _MOST_DEGREE:
        height = np.linalg.norm(low_pass(laplacian, _BAND * target, target, rng), axis=1)
    height /= height.max()
    order, n = np.argsort(-height).astype(INDEX), csr.n
    peaks, following, extents, hills = (
        np.full(n, -1, LABEL),
        np.empty(n, INDEX),
        np.zeros((n, 3), INDEX),
        np.zeros((n, 6)),
    )
    _grow_hills(csr, order, height, heaviest, peaks, following, extents, hills)
    # At a peak, the vector is close to the one eigenvector that dominates there, and shows its eigenvalue.
    soft = laplacian.apply(height) < target * csr.mass * height

    def claimed(wanted: np.ndarray) -> np.ndarray:
        chosen = np.flatnonzero(wanted & (extents[:, 2] > 0))
        labels = np.zeros(n, LABEL)
        _claim(chosen[np.argsort(hills[chosen, _BEST], kind="stable")], following, extents, labels)
        return labels

    return claimed(hills[:, _BEST] < phi), claimed(soft & (hills[:, _QUOTIENT] < _TRUNCATION * target))


@kernel
def _grow_hills(
    csr: Csr, order: np.ndarray, height: np.ndarray, heaviest: float, peaks: np.ndarray, following: np.ndarray,
    extents: np.ndarray, hills: np.ndarray,
) -> None:  # fmt: skip
    """A hill is a list that starts at its peak. `extents` holds its last vertex, its size, and its best size."""
    indptr, indices, weights, mass = csr
    for place in range(len(order)):
        u = signed(order[place])
        peak = peaks[u] = extents[u, 0] = u
        extents[u, 1], hills[u, _QUOTIENT], hills[u, _BEST] = 1, np.inf, np.inf
        hills[u, _MASS], hills[u, _SQUARE] = mass[u], mass[u] * height[u] ** 2
        cut = energy = 0.0
        for arc in range(indptr[u], indptr[u + 1]):
            v, weight = signed(indices[arc]), weights[arc]
            cut += weight if peaks[v] < 0 else -weight
            energy += weight * height[u] * (height[u] - (0.0 if peaks[v] < 0 else 2 * height[v]))
            other = peak if peaks[v] < 0 else find_root(peaks, v)
            if other != peak:
                high, low = (other, peak) if peak == u or height[other] > height[peak] else (peak, other)
                peaks[low], following[extents[high, 0]], extents[high, 0] = high, low, extents[low, 0]
                extents[high, 1] += extents[low, 1]
                for column in range(_QUOTIENT):
                    hills[high, column] += hills[low, column]
                peak = high
        hills[peak, _CUT] += cut
        hills[peak, _ENERGY] += energy
        if hills[peak, _MASS] <= heaviest:
            hills[peak, _QUOTIENT] = min(hills[peak, _QUOTIENT], hills[peak, _ENERGY] / hills[peak, _SQUARE])
            if hills[peak, _CUT] < hills[peak, _BEST] * hills[peak, _MASS]:
                hills[peak, _BEST], extents[peak, 2] = hills[peak, _CUT] / hills[peak, _MASS], extents[peak, 1]


@kernel
def _claim(peaks: np.ndarray, following: np.ndarray, extents: np.ndarray, labels: np.ndarray) -> None:
    """Label each hill's best extent, unless a sparser hill has already taken part of it."""
    count = 0
    for peak in peaks:
        u, size = peak, 0
        while size < extents[peak, 2] and labels[u] == 0:
            u, size = signed(following[u]), size + 1
        if size == extents[peak, 2]:
            u, count = peak, count + 1
            for _ in range(size):
                labels[u], u = count, signed(following[u])
