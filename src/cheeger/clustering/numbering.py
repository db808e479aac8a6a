"""Clusters are numbered from the largest."""

import numpy as np

from cheeger.graph.csr import LABEL


def by_size(labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Renumber clusters from the largest, equal ones by their first vertex. Unused numbers vanish; -1 stays.

    With `weights`, each entry of `labels` stands for that many vertices.
    """
    sizes = np.bincount(labels + 1, weights)[1:]
    firsts = np.zeros(len(sizes) + 1, np.int64)
    firsts[labels[::-1]] = np.arange(len(labels))[::-1]
    numbers = np.full(len(sizes) + 1, -1, LABEL)
    numbers[np.lexsort((firsts[:-1], -sizes))] = np.arange(len(sizes))
    return numbers[labels]
