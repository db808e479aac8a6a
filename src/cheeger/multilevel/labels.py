"""Small steps on label arrays that the searches share."""

import numpy as np

from cheeger.graph.csr import LABEL, Csr
from cheeger.runtime.jit import driver, driver_subroutine, inlined, kernel


@inlined
def tally_neighbors(csr: Csr, u: int, labels: np.ndarray, pulls: np.ndarray, touched: np.ndarray) -> int:
    """Add each of u's edges to the pull of its far end's cluster. List those clusters in `touched`, and count them.

    `labels` and `touched` are unsigned. The caller sets the pulls back to zero.
    """
    indptr, indices, weights, _ = csr
    count = np.uint64(0)
    for arc in range(indptr[u], indptr[u + 1]):
        cluster = labels[indices[arc]]
        pull = pulls[cluster]
        touched[count] = cluster
        count += np.uint64(pull == 0.0)  # Unpredictable, so used as a number and not as a branch.
        pulls[cluster] = pull + weights[arc]
    return count  # type: ignore[return-value]


@driver_subroutine
def singletons(n: int) -> np.ndarray:
    """Return the labels that put each vertex in a cluster of its own."""
    labels = np.empty(n, LABEL)
    for u in range(n):
        labels[u] = u
    return labels


@driver
def renumber(labels: np.ndarray) -> int:
    """Number the clusters in place by their first vertices, and return how many there are. Labels are 0 to n."""
    numbers = np.zeros(len(labels) + 1, LABEL)
    count = 0
    for u in range(len(labels)):
        if numbers[labels[u]] == 0:
            count += 1
            numbers[labels[u]] = count
        labels[u] = numbers[labels[u]] - 1
    return count


@kernel
def project(groups: np.ndarray, coarse_labels: np.ndarray) -> None:
    """Replace each vertex's group by that group's label."""
    for u in range(len(groups)):
        groups[u] = coarse_labels[groups[u]]
