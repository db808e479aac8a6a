"""From a user's matrix to checked arrays of our own."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from cheeger.graph.csr import INDEX, Csr
from cheeger.runtime.hashing import scramble
from cheeger.runtime.jit import kernel, signed
from cheeger.runtime.limits import require_graph_size
from cheeger.runtime.threads import pieces, run_pieces

SYMMETRIZERS: dict[str, Callable[[sp.csr_array], sp.csr_array]] = {
    "max": lambda matrix: matrix.maximum(matrix.T),
    "min": lambda matrix: matrix.minimum(matrix.T),
    "mean": lambda matrix: matrix * 0.5 + matrix.T * 0.5,
    "sum": lambda matrix: matrix + sp.triu(matrix, 1).T + sp.tril(matrix, -1).T,
}
_ROUNDING = 1e-6  # Relative. Weights that once were float32 differ by this much, whatever their type is now.
_ODD = np.uint64(0xD6E8FEB86659FD93)
_FOR_EDGES = "; for a list or array of edges, use Graph.from_edges"
WIDEST_RANGE = 1e-250  # Lighter weights than this, relative to the heaviest, would underflow in products.


class Adjacency(NamedTuple):
    """The user's weights are those of `csr` and `loops` times `unit`, exactly."""

    csr: Csr
    loops: np.ndarray
    unit: float


def checked_adjacency(obj: Any, symmetrize: str | None, names: np.ndarray | None) -> Adjacency:
    """Validate a sparse or dense matrix and copy it. A clean CSR matrix is read twice and never converted."""
    require_symmetrizer(symmetrize)
    matrix = _as_csr(obj)
    if names is not None and len(names) != matrix.shape[0]:
        raise ValueError(f"got {len(names)} names for {matrix.shape[0]} vertices; give one name per vertex")
    if (adjacency := _copy_if_clean(matrix)) is None:
        adjacency = _copy_if_clean(_cleaned(matrix, symmetrize, names))
    assert adjacency is not None
    return adjacency


def require_symmetrizer(symmetrize: str | None) -> None:
    if symmetrize is not None and symmetrize not in SYMMETRIZERS:
        raise ValueError(f"symmetrize must be one of {', '.join(map(repr, SYMMETRIZERS))}, got {symmetrize!r}")


def _as_csr(obj: Any) -> sp.csr_array:
    matrix: Any = obj if sp.issparse(obj) else np.asarray(obj)
    if matrix.dtype.kind not in "biuf":
        given = f"{type(obj).__name__} of {matrix.dtype}" if matrix.ndim else type(obj).__name__
        remedy = "; use read_graph for a file" if isinstance(obj, str) or hasattr(obj, "__fspath__") else _FOR_EDGES
        raise ValueError(f"a graph needs a square matrix of real weights, got {given}{remedy}")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        remedy = _FOR_EDGES if min(matrix.shape, default=0) <= 3 and not sp.issparse(matrix) else ""
        remedy += "; if its rows and columns are two kinds of vertex, use Graph(matrix, bipartite=True)"
        raise ValueError(f"an adjacency matrix must be square, got shape {matrix.shape}{remedy}")
    if matrix.shape[0] == 0:
        raise ValueError("the graph has no vertices")
    if not sp.issparse(matrix):
        return sp.csr_array(matrix.astype(np.float64, copy=False))
    require_graph_size(matrix.shape[0], matrix.nnz // 2)
    # Repeated entries add up in the conversion, where a narrow integer type would overflow.
    return matrix if matrix.format == "csr" else matrix.astype(np.float64).tocsr()


def _copy_if_clean(matrix: sp.csr_array) -> Adjacency | None:
    """Return None unless rows are sorted, weights are positive and finite, and the matrix is exactly symmetric."""
    n, stored = matrix.shape[0], int(matrix.indptr[-1])
    indptr = matrix.indptr.astype(INDEX)
    if stored > min(len(matrix.indices), len(matrix.data)) or indptr[0] != 0 or (indptr[1:] < indptr[:-1]).any():
        raise ValueError("the sparse matrix is corrupt: its indptr does not fit its indices")
    indices = matrix.indices.view(INDEX) if matrix.indices.dtype == np.int32 else matrix.indices.astype(INDEX)
    indices, weights = np.require(indices, requirements=["C", "W"]), np.require(matrix.data, np.float64, ["C", "W"])
    rows, kept = pieces(indptr), np.zeros(n + 1, INDEX)
    faults, checksums, lightest, heaviest = zip(
        *run_pieces(rows, _inspect, indptr, indices, weights, kept), strict=True
    )
    low, high = np.array([min(lightest), max(heaviest)], np.uint64).view(float).tolist() if stored else (1.0, 1.0)
    if any(faults) or sum(checksums) % 2**64 or (unit := weight_unit(low, high)) is None:
        return None
    np.cumsum(kept, out=kept)
    csr, loops = Csr(kept, np.empty(kept[-1], INDEX), np.empty(kept[-1]), np.empty(n)), np.zeros(n)
    run_pieces(rows, _copy_rows, indptr, indices, weights, unit, csr, loops)
    return Adjacency(csr, loops, unit)


def weight_unit(low: float, high: float) -> float | None:
    """Return what to divide weights from `low` to `high` by, or None if they are out of range."""
    if not 0 < low <= high < math.inf or low < high * WIDEST_RANGE:
        return None
    # Either unit divides exactly. The first makes all unweighted graphs alike, whatever their scale.
    return high if low == high else math.ldexp(0.5, math.frexp(high)[1])


def _cleaned(original: sp.csr_array, symmetrize: str | None, names: np.ndarray | None) -> sp.csr_array:
    matrix = sp.csr_array((original.data.astype(np.float64), original.indices.copy(), original.indptr.copy()),
                          shape=original.shape)  # fmt: skip
    matrix.check_format()
    matrix.sum_duplicates()
    matrix.eliminate_zeros()

    def edge(where: sp.csr_array, entry: Any) -> tuple[Any, Any, str]:
        u, v = np.searchsorted(where.indptr, entry, side="right") - 1, where.indices[entry]
        return u, v, f"({u}, {v})" if names is None else f"({names[u]}, {names[v]})"

    if (bad := ~((matrix.data > 0) & (matrix.data < np.inf))).any():
        weight = matrix.data[bad.argmax()]
        kind = "negative" if weight < 0 else "NaN" if np.isnan(weight) else "infinite"
        where = edge(matrix, bad.argmax())[2]
        remedy = "; Graph(matrix, weights_are='correlations') leaves out negative edges" * (kind == "negative")
        raise ValueError(
            f"{kind} weight on edge {where}: {weight}; weights are similarities, finite and at least 0{remedy}"
        )
    if matrix.nnz and matrix.data.min() < matrix.data.max() * WIDEST_RANGE:
        where = edge(matrix, matrix.data.argmin())[2]
        raise ValueError(f"the weight on edge {where} is under {WIDEST_RANGE:g} times the largest; set it to 0")
    if symmetrize is not None:
        matrix = sp.csr_array(SYMMETRIZERS[symmetrize](matrix))
        if np.isinf(matrix.data).any():
            raise ValueError("the summed weights overflow; scale them down")
    elif not _is_symmetric(matrix):
        larger = SYMMETRIZERS["max"](matrix)
        excess = abs(matrix - matrix.T) > _ROUNDING * larger
        if excess.nnz:
            u, v, where = edge(excess, 0)
            raise ValueError(
                f"the matrix is not symmetric: edge {where} has weight {matrix[u, v]:g} but {matrix[v, u]:g} in "
                "reverse; pass Graph(matrix, symmetrize='max'), or 'min', 'mean' or 'sum'"
                + _FOR_EDGES
                * (matrix.shape[0] <= 3)
            )
        matrix = larger
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _is_symmetric(matrix: sp.csr_array) -> bool:
    indptr, indices = matrix.indptr.astype(INDEX), matrix.indices.astype(INDEX)
    reports = run_pieces(pieces(indptr), _inspect, indptr, indices, matrix.data, np.empty_like(indptr))
    return sum(report[1] for report in reports) % 2**64 == 0


@kernel
def _inspect(
    start: int, stop: int, indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, kept: np.ndarray
) -> tuple[bool, Any, Any, Any]:
    """Return (any disorder, checksum, least and greatest weight bits), and count each row's edges into `kept`.

    The two directions of an edge add opposite 64-bit hashes to the checksum, which tests symmetry in one sequential
    pass; a transpose would miss the cache on every edge.
    """
    n, bits = len(indptr) - 1, weights.view(np.uint64)  # Positive floats order as their bits do; NaN and -1 come last.
    fault, checksum, lightest, heaviest = False, np.uint64(0), ~np.uint64(0), np.uint64(0)
    for u in range(start, stop):
        previous, edges = -1, 0
        for arc in range(indptr[u], indptr[u + 1]):
            v = signed(indices[arc])
            fault |= v <= previous
            direction = ((u - v) >> 63) - ((v - u) >> 63)
            previous, edges = v, edges + (direction & 1)
            code = scramble(np.uint64(u * v) * _ODD + np.uint64(u + v) ^ bits[arc])  # The same from either end.
            checksum += code * np.uint64(direction)
        fault |= previous >= n
        kept[u + 1] = edges
    for arc in range(indptr[start], indptr[stop]):
        lightest, heaviest = min(lightest, bits[arc]), max(heaviest, bits[arc])
    return fault, checksum, lightest, heaviest


@kernel
def _copy_rows(
    start: int, stop: int, indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, unit: float, out: Csr,
    loops: np.ndarray,
) -> None:  # fmt: skip
    out_indptr, out_indices, out_weights, degrees = out
    for u in range(start, stop):
        slot, degree = out_indptr[u], 0.0
        for arc in range(indptr[u], indptr[u + 1]):
            weight = weights[arc] / unit
            degree += weight
            if indices[arc] == u:
                loops[u] = weight
            else:
                out_indices[slot], out_weights[slot] = indices[arc], weight
                slot += 1
        degrees[u] = degree
