"""Groups of strongly joined vertices, on which smooth vectors are nearly constant.

A vertex joins a group only if a fair share of its degree ties it there. One group that spanned two communities would
hide the cut between them from every coarser level.
"""

import numpy as np

from cheeger.graph.csr import LABEL, Csr
from cheeger.runtime.jit import inlined, kernel
from cheeger.runtime.threads import interruptibly

_STRONG = 0.5  # Share of its heaviest edge that must hold a vertex to its group.
_TIE = 0.1  # Share of its degree that must; a dense graph without triangles gets a lower one.
_FREE_SHARE = 0.6  # Share of its degree that a founder has to free vertices, which keeps groups large and round.
_MOST_FOLLOWERS = 24
_SAMPLE = 16  # Arcs looked at to estimate how many neighbours two vertices share.
_FREE = -1


def aggregate(csr: Csr, scales: np.ndarray) -> tuple[np.ndarray, int]:
    """Return each vertex's group and the number of groups. `scales` are those of the `Laplacian`."""
    tie = _TIE
    while True:
        groups = np.full(csr.n, _FREE, LABEL)
        count = interruptibly(csr.arcs, _aggregate, csr, scales, tie, groups, np.zeros(csr.n))
        if count <= 0.6 * csr.n or tie * csr.n < 1:
            return groups, count
        tie /= 4


@kernel
def _aggregate(csr: Csr, scales: np.ndarray, tie: float, groups: np.ndarray, scratch: np.ndarray) -> int:
    """Vertices in open ground found groups. The others then join one or found their own, in two rounds."""
    indptr, indices, weights, _ = csr
    count = 0
    for stage in range(3):
        for u in range(np.uint32(len(groups))):
            if groups[u] != _FREE:
                continue
            if stage == 0:
                free = 0.0
                for arc in range(indptr[u], indptr[u + 1]):
                    free += weights[arc] * (groups[indices[arc]] == _FREE)
                if free < _FREE_SHARE * scales[u, 0]:
                    continue
            else:
                group, pull = _closest_group(csr, u, groups, scratch)
                if group >= 0 and pull >= max(tie * scales[u, 0], _STRONG * scales[u, 1]):
                    # Hidden until the round ends, or a group could grow into a long chain of joiners.
                    groups[u] = -2 - group if stage == 1 else group
                    continue
            if _recruit(csr, u, scales, tie, groups, count, scratch) > 0 or stage == 2:
                groups[u] = count
                count += 1
        for u in range(len(groups)):
            groups[u] = groups[u] if groups[u] >= _FREE else -2 - groups[u]
    return count


@inlined
def _closest_group(csr: Csr, u: int, groups: np.ndarray, pulls: np.ndarray) -> tuple[int, float]:
    indptr, indices, weights, _ = csr
    best, strongest = _FREE, 0.0
    for arc in range(indptr[u], indptr[u + 1]):
        group = groups[indices[arc]]
        if group >= 0:
            pulls[group] += weights[arc]
            if pulls[group] > strongest:
                best, strongest = group, pulls[group]
    for arc in range(indptr[u], indptr[u + 1]):
        pulls[max(groups[indices[arc]], 0)] = 0.0
    return best, strongest


@inlined
def _recruit(
    csr: Csr, root: int, scales: np.ndarray, tie: float, groups: np.ndarray, group: int, to_root: np.ndarray
) -> int:
    """Put the root's free, well-tied neighbours into `group` and count them. Paths of two edges add to a tie."""
    indptr, indices, weights, _ = csr
    first, last, followers, marked = indptr[root], indptr[root + 1], 0, False
    for arc in range(first, last):
        v, pull = indices[arc], weights[arc]
        if groups[v] != _FREE or pull < _STRONG * scales[v, 1]:
            continue
        # Of a pair, only the lighter vertex need be tied; but then a light root can take nobody else.
        needed = tie * (scales[v, 0] if followers else min(scales[v, 0], scales[root, 0]))
        if pull < needed:
            for other in range(first, first if marked else last):
                to_root[indices[other]] = weights[other]
            marked, stride = True, (np.int64(indptr[v + 1]) - indptr[v] + _SAMPLE - 1) // _SAMPLE
            for other in range(np.int64(indptr[v]), np.int64(indptr[v + 1]), stride):
                pull += stride * min(weights[other], to_root[indices[other]]) / 2
        if pull >= needed:
            groups[v] = group
            followers += 1
            if followers == _MOST_FOLLOWERS or pull < tie * scales[v, 0]:
                break
    for other in range(first, last if marked else first):
        to_root[indices[other]] = 0.0
    return followers
