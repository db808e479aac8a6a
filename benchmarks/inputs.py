"""The graphs that benchmarks run on: generated ones, and the real ones in ../shared if it is there."""

import importlib.util
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

SHARED = Path(__file__).parents[2] / "shared"
HAS_SHARED = (SHARED / "graphs").is_dir()


def load_peers():
    """Return the baselines of ../shared, or without it our own set-up of the same libraries."""
    if not HAS_SHARED:
        return importlib.import_module("benchmarks.baselines")
    spec = importlib.util.spec_from_file_location("peers", SHARED / "peers.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def from_edges(n, u, v):
    keep = u != v
    upper = sp.csr_array(
        (np.ones(keep.sum(), bool), (u[keep].astype(np.int32), v[keep].astype(np.int32))), shape=(n, n)
    )
    return sp.csr_array(upper + upper.T).astype(float)


def grid(*sides, decades=0):
    index = np.arange(np.prod(sides)).reshape(sides)
    ends = [np.moveaxis(index, axis, 0) for axis in range(len(sides))]
    u, v = np.concatenate([x[:-1].ravel() for x in ends]), np.concatenate([x[1:].ravel() for x in ends])
    weights = 10.0 ** np.random.default_rng(0).uniform(-decades, 0, len(u))
    upper = sp.csr_array((weights, (u.astype(np.int32), v.astype(np.int32))), shape=(index.size,) * 2)
    return sp.csr_array(upper + upper.T)


def neighbours(n, dimensions, k=10, seed=0):
    points = np.random.default_rng(seed).random((n, dimensions))
    tree = KDTree(points)
    points = points[tree.indices]  # The given order is then a spatial one, unlike the shuffled order.
    nearest = KDTree(points).query(points, k + 1, workers=-1)[1]
    return from_edges(n, np.repeat(np.arange(n), k + 1), nearest.ravel())


def planted(n, blocks, degree=16, mixing=0.2, seed=0):
    rng, size = np.random.default_rng(seed), n // blocks
    u = rng.integers(size * blocks, size=n * degree // 2, dtype=np.int32)
    v = u // size * size + rng.integers(size, size=len(u), dtype=np.int32)
    far = rng.random(len(u)) < mixing
    v[far] = rng.integers(size * blocks, size=far.sum())
    return from_edges(size * blocks, u, v)


def power_law(n, degree=10, exponent=2.5, seed=0):
    weights = np.arange(10, n + 10) ** (-1 / (exponent - 1))
    return from_edges(n, *np.random.default_rng(seed).choice(n, (2, n * degree // 2), p=weights / weights.sum()))


def hubs(leaves, count):
    """Each leaf is tied to all the hubs. One hub makes a star."""
    return from_edges(count + leaves, np.repeat(np.arange(count), leaves), np.tile(np.arange(leaves), count) + count)


def windmill(triangles):
    blades = np.arange(1, 2 * triangles, 2)
    return hubs(2 * triangles, 1) + from_edges(2 * triangles + 1, blades, blades + 1)


def wheel(spokes):
    rim = np.arange(1, spokes + 1)
    return hubs(spokes, 1) + from_edges(spokes + 1, rim, np.roll(rim, 1))


def attached(n, edges_each, skew=1):
    """Each vertex is tied to random earlier ones: one makes a tree. A `skew` above 1 makes hubs of the earliest."""
    later = np.tile(np.arange(1, n), edges_each)
    return from_edges(n, later, (later * np.random.default_rng(0).random(len(later)) ** skew).astype(int))


def chains(rows, columns):
    """A grid whose edges are chains of three, which resembles a road map. Its quarters are its labels."""
    edges = sp.triu(grid(rows, columns)).tocoo()
    paths = np.column_stack([edges.row, rows * columns + np.arange(2 * edges.nnz).reshape(-1, 2), edges.col])
    junctions = np.r_[np.arange(rows * columns), np.repeat(edges.row, 2)]
    labels = 2 * (2 * (junctions // columns) // rows) + 2 * (junctions % columns) // columns
    return from_edges(len(labels), paths[:, :-1].ravel(), paths[:, 1:].ravel()), labels


def blobs(n, count, dimensions=10, k=10):
    """Return the neighbour graph of overlapping Gaussian blobs, and its labels."""
    rng = np.random.default_rng(0)
    labels = rng.integers(count, size=n)
    points = 1.3 * rng.standard_normal((count, dimensions))[labels] + rng.standard_normal((n, dimensions))
    nearest = KDTree(points).query(points, k + 1)[1]
    return from_edges(n, np.repeat(np.arange(n), k + 1), nearest.ravel()), labels


def matches(entities):
    """Return match probabilities among the records of entities, with a few false matches, and each record's entity."""
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(entities), rng.integers(3, 9, entities))
    members = sp.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))
    true = sp.triu(members @ members.T, 1).tocoo()
    ends = np.c_[true.coords, rng.integers(len(labels), size=(2, entities // 10))]
    upper = sp.triu(sp.coo_array((rng.uniform(0.5, 1, ends.shape[1]), np.sort(ends, axis=0)), true.shape), 1)
    return sp.csr_array(upper + upper.T).minimum(1), labels


# Small labelled graphs, which stand in for the real ones without ../shared.
STAND_INS = {
    "blobs": lambda: blobs(2000, 8),
    "blocks": lambda: (planted(3000, 12, 12, 0.3), np.arange(3000) // 250),
    "chains": lambda: chains(40, 30),
}
WITH_LABELS = STAND_INS | {"matches": lambda: matches(10_000)}
# Each takes about the number of edges to make.
GROWING = {
    "grid": lambda m: grid(int((m / 2) ** 0.5), int((m / 2) ** 0.5)),
    "planted": lambda m: planted(m // 8, 10),
    "power law": lambda m: power_law(m // 5),
    "star": lambda m: hubs(m, 1),
    "three hubs": lambda m: hubs(m // 3, 3),
    "windmill": lambda m: windmill(m // 3),
}
GENERATED = {
    "grid-2d": lambda: grid(600, 500),
    "grid-3d": lambda: grid(64, 56, 48),
    "grid-weighted": lambda: grid(500, 400, decades=6),
    "knn-2d": lambda: neighbours(150_000, 2),
    "knn-8d": lambda: neighbours(60_000, 8),
    "planted": lambda: planted(100_000, 10),
    "power-law": lambda: power_law(150_000),
}
# No constant was tuned on these.
HELD_OUT = {
    "grid-thin": lambda: grid(4000, 60),
    "grid-3d-weighted": lambda: grid(50, 45, 40, decades=6),
    "knn-3d": lambda: neighbours(200_000, 3, k=8, seed=1),
    "planted-40": lambda: planted(120_000, 40, degree=24, mixing=0.1, seed=1),
    "power-law-steep": lambda: power_law(250_000, 6, 2.2, seed=1),
}


def present(*names, otherwise=tuple(STAND_INS)):
    """Return these names of real graphs, or without ../shared those of generated ones."""
    return list(names if HAS_SHARED else otherwise)


LARGE_REAL = present(
    "mdual", "road-luxembourg", "road-ne", "email-enron", "musae-facebook", "dblp-2010", "web-cnr-2000", otherwise=()
)
REAL = present(*sorted(path.stem for path in SHARED.glob("graphs/*.npz")))
# The labels of the others are countries and single entities, not communities.
LABELLED = present(
    *(
        name
        for name in REAL
        if (SHARED / "graphs" / f"{name}.labels.npy").exists() and not name.startswith(("as-", "linkage-"))
    )
)
SET_ASIDE = LABELLED[::3]  # No constant was tuned on these.


def largest_component(matrix):
    """Return (matrix, mask). The baselines need a connected graph."""
    labels = connected_components(matrix, directed=False)[1]
    mask = labels == np.bincount(labels).argmax()
    return (matrix if mask.all() else sp.csr_array(matrix[mask][:, mask])), mask


def real(name):
    """Return a graph whole."""
    if name in WITH_LABELS:
        return WITH_LABELS[name]()[0]
    if build := GENERATED.get(name) or HELD_OUT.get(name):
        return build()
    return sp.csr_array(sp.load_npz(SHARED / "graphs" / f"{name}.npz")).astype(float)


def known_labels(name):
    return WITH_LABELS[name]()[1] if name in WITH_LABELS else np.load(SHARED / "graphs" / f"{name}.labels.npy")


def labelled(name):
    matrix, mask = largest_component(real(name))
    return matrix, known_labels(name)[mask]


def load(name):
    """Return a graph's largest component. A name that ends in "~" has its vertices shuffled."""
    base = name.removesuffix("~")
    matrix = largest_component(real(base))[0]
    if name != base:
        order = np.random.default_rng(0).permutation(matrix.shape[0])
        matrix = sp.csr_array(matrix[order][:, order])
    matrix.sort_indices()
    return matrix
