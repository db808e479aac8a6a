"""Small graphs for tests, as SciPy matrices."""

import numpy as np
import scipy.sparse as sp
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components


def from_edges(n, u, v, weights=1.0):
    upper = sp.coo_array((np.broadcast_to(np.asarray(weights, float), np.shape(u)), (u, v)), shape=(n, n))
    return sp.csr_array(upper + upper.T)


def clique(n):
    return from_edges(n, *np.triu_indices(n, 1))


def path(n, weights=1.0):
    return from_edges(n, np.arange(n - 1), np.arange(1, n), weights)


def cycle(n):
    return from_edges(n, np.arange(n), (np.arange(n) + 1) % n)


def star(n):
    return from_edges(n, np.zeros(n - 1, int), np.arange(1, n))


def grid(*sides):
    matrix = path(sides[0])
    for side in sides[1:]:
        matrix = sp.kronsum(matrix, path(side))
    return sp.csr_array(matrix)


def expander(n, seed=0, cycles=4):
    tours = np.array([np.random.default_rng([seed, i]).permutation(n) for i in range(cycles)])
    return from_edges(n, tours.ravel(), np.roll(tours, 1, axis=1).ravel()).sign()


def chain(parts, weight=1.0):
    """The parts in a row, the last vertex of each joined to the first of the next."""
    ends = np.cumsum([part.shape[0] for part in parts])
    return sp.csr_array(sp.block_diag(parts) + from_edges(ends[-1], ends[:-1] - 1, ends[:-1], weight))


def barbell(size, weight=1.0):
    return chain([clique(size)] * 2, weight)


def clique_ring(count, size):
    return chain([clique(size)] * count) + from_edges(count * size, [0], [count * size - 1])


def planted(sizes, inside, outside, seed=0):
    """Return (matrix, labels). Each vertex has about `inside` edges in its block and `outside` to anywhere."""
    rng, sizes = np.random.default_rng(seed), np.asarray(sizes)
    labels, n = np.repeat(np.arange(len(sizes)), sizes), sizes.sum()
    u, far = rng.integers(n, size=int(n * inside / 2)), rng.integers(n, size=(2, int(n * outside / 2)))
    v = (np.cumsum(sizes) - sizes)[labels[u]] + rng.integers(sizes[labels[u]])
    u, v = np.r_[u, far[0]], np.r_[v, far[1]]
    return from_edges(n, u[u != v], v[u != v]).sign(), labels


def reweighted(matrix, decades, seed=0):
    upper = sp.triu(matrix, 1).tocoo()
    weights = 10.0 ** np.random.default_rng(seed).uniform(-decades, 0, upper.nnz)
    return from_edges(matrix.shape[0], upper.row, upper.col, weights)


def random_graph(rng, n, connected=True, decades=3, loops=False):
    weights = np.triu(10.0 ** rng.uniform(-decades, 0, (n, n)), 1)
    present = rng.random((n, n)) < rng.uniform(0, 1) ** 2
    if connected:
        present[rng.integers(np.arange(1, n)), np.arange(1, n)] = True
    dense = weights * present
    dense = dense + dense.T + loops * np.diag(rng.random(n) * (rng.random(n) < 0.3))
    order = rng.permutation(n)
    return sp.csr_array(dense[np.ix_(order, order)])


def gaussian_kernel(seed, n):
    """Return the largest component of the kernel of some blobs. Odd seeds keep only each point's nearest neighbours."""
    rng = np.random.default_rng(seed)
    centers = rng.uniform(-12, 12, (rng.integers(2, 9), 2))
    points = rng.choice(centers, n) + rng.standard_normal((n, 2)) * rng.choice([0.3, 1, 2])
    squares = ((points[:, None] - points) ** 2).sum(axis=2)
    weights = np.exp(-squares * rng.choice([0.3, 1, 3, 10]))
    if seed % 2:
        near = squares <= np.sort(squares, axis=1)[:, [n // 4]]
        weights *= near | near.T
    np.fill_diagonal(weights, 0)
    weights[weights < 1e-245] = 0
    labels = connected_components(sp.csr_array(weights))[1]
    largest = labels == np.bincount(labels).argmax()
    return weights[largest][:, largest]


def faint_graph(seed):
    """Return a graph whose weights span up to 250 decades: a kernel, a random or regular graph, or a chain of parts."""
    rng = np.random.default_rng([seed, 5])
    n = int(rng.choice([5, 9, 15, 18, 30, 60, 230, 330]))
    decades = rng.choice([6, 12, 20, 30, 60, 240])
    if seed % 5 < 2:
        return sp.csr_array(gaussian_kernel(seed, max(n, 9)))
    if seed % 5 == 2:
        return random_graph(rng, min(n, 60), rng.random() < 0.7, decades, rng.random() < 0.3)
    if seed % 5 == 3:
        return reweighted([path(n), star(n), grid(3, n // 3 + 1), expander(n)][rng.integers(4)], decades, seed)
    parts = []
    for _ in range(rng.integers(2, 5)):
        shapes = [build(rng.integers(*sizes)) for build, sizes in _PART_SIZES.items()]
        parts.append(shapes[rng.integers(4)] * 10 ** -rng.uniform(0, decades))
    return chain(parts, 10 ** -rng.uniform(0, decades, len(parts) - 1))


_PART_SIZES = {clique: (2, 20), star: (2, 300), expander: (8, 250), path: (2, 30)}


@st.composite
def small_graphs(draw, min_n=2, max_n=10, connected=True, loops=False):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return random_graph(rng, draw(st.integers(min_n, max_n)), connected, draw(st.sampled_from([0, 1, 3, 8])), loops)
