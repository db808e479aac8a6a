"""Slow, plain answers to test against."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else np.asarray(matrix, float)


def laplacian(matrix):
    adjacency = dense(matrix) - np.diag(dense(matrix).diagonal())
    return np.diag(adjacency.sum(axis=1)) - adjacency


def eigenvalues(matrix, mass=None):
    """Of Lx = λMx, where the mass is the degree unless given."""
    mass = dense(matrix).sum(axis=1) if mass is None else mass
    scale = np.where(mass > 0, mass, 1.0) ** -0.5
    return np.linalg.eigvalsh(laplacian(matrix) * scale * scale[:, None])


def accurate_gap(weights):
    """Return λ2 to high relative accuracy, from the inverse of the grounded Laplacian, found without subtraction."""
    order = np.argsort(weights.sum(axis=1))
    rest = weights[order][:, order]
    mass = rest.sum(axis=1)
    n = len(mass)
    paths = np.eye(n)
    inverse = np.zeros((n, n))
    for u in range(n - 1):
        row = rest[u, u + 1 :]
        inverse += np.outer(paths[u], paths[u] / row.sum())
        paths[u + 1 :] += np.outer(row / row.sum(), paths[u])
        rest[u + 1 :, u + 1 :] += np.outer(row / row.sum(), row)
    roots = np.sqrt(mass)
    projection = (np.eye(n) - np.outer(roots, roots) / mass.sum()) * roots
    return 1 / np.linalg.eigvalsh(projection @ inverse @ projection.T)[-1]


def all_cuts(matrix, mass=None):
    """Return the mask, cut weight, volume and complement's volume of every proper, nonempty set."""
    adjacency = dense(matrix)
    n, mass = len(adjacency), adjacency.sum(axis=1) if mass is None else mass
    masks = (np.arange(1, 2**n - 1)[:, None] >> np.arange(n) & 1).astype(bool)
    return masks, ((masks @ adjacency) * ~masks).sum(axis=1), masks @ mass, ~masks @ mass


def graph_conductance(matrix, mass=None):
    """The least conductance of any cut: 1 for a single vertex and 0 if disconnected."""
    if matrix.shape[0] == 1:
        return 1.0
    _, cuts, inside, outside = all_cuts(matrix, mass)
    return 0.0 if cuts.min() == 0 else float((cuts / np.minimum(inside, outside)).min())


def conductance(matrix, mask):
    degrees = matrix.sum(axis=1)
    return float(mask @ (matrix @ ~mask)) / min(degrees[mask].sum(), degrees[~mask].sum())


def same_partition(first, second):
    pairs = set(zip(np.asarray(first).tolist(), np.asarray(second).tolist(), strict=True))
    return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})


def are_connected(matrix, labels):
    """Whether each cluster induces a connected graph."""
    edges = sp.coo_array(matrix)
    inner = labels[edges.row] == labels[edges.col]
    pieces = connected_components(
        sp.coo_array((np.ones(inner.sum()), (edges.row[inner], edges.col[inner])), edges.shape)
    )
    return len(set(pieces[1][labels >= 0])) == len(set(labels[labels >= 0]))
