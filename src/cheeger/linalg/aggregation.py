"""Groups of strongly joined vertices, on which smooth vectors are nearly constant."""

import os

import numpy as np

from cheeger.graph.csr import LABEL, Csr
from cheeger.runtime.jit import kernel
from cheeger.runtime.threads import pieces, run_pieces

_STRONG = float(os.environ.get("STRONG", 0.5))
_MAX_FOLLOWERS = int(os.environ.get("FOLLOW", 4))


def aggregate(csr: Csr) -> tuple[np.ndarray, int]:
    """Return each vertex's group and the number of groups. Every vertex with an edge shares its group."""
    heaviest, groups = np.empty(csr.n), np.full(csr.n, -1, LABEL)
    run_pieces(pieces(csr.indptr), _heaviest_edges, csr, heaviest)
    return groups, _aggregate(csr, heaviest, groups, _STRONG, _MAX_FOLLOWERS)


@kernel
def _heaviest_edges(start: int, stop: int, csr: Csr, heaviest: np.ndarray) -> None:
    indptr, _, weights, _ = csr
    for u in range(start, stop):
        weight = 0.0
        for arc in range(indptr[u], indptr[u + 1]):
            weight = max(weight, weights[arc])
        heaviest[u] = weight


@kernel
def _aggregate(csr: Csr, heaviest: np.ndarray, groups: np.ndarray, strong: float, most: int) -> int:
    indptr, indices, weights, _ = csr
    count = 0
    for u in range(len(groups)):
        if groups[u] >= 0:
            continue
        followers = 0
        for arc in range(indptr[u], indptr[u + 1]):
            v = indices[arc]
            if groups[v] < 0 and weights[arc] >= strong * max(heaviest[u], heaviest[v]):
                groups[v] = count
                followers += 1
                if followers == most:
                    break
        if followers > 0 or heaviest[u] == 0:
            groups[u] = count
            count += 1
    # The rest follow their heaviest edges. Each hop is to a grouped vertex or over twice as heavy, so they arrive.
    for u in range(len(groups)):
        v = u
        while groups[v] < 0:
            arc = np.int64(indptr[v])
            while weights[arc] < heaviest[v]:
                arc += 1
            v = np.int64(indices[arc])
        groups[u] = groups[v]
    return count
