"""The graphs that benchmarks run on: real ones from ../shared, and generated ones."""

import importlib.util
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

SHARED = Path(__file__).parents[2] / "shared"
LARGE_REAL = ["mdual", "road-luxembourg", "road-ne", "email-enron", "musae-facebook", "dblp-2010", "web-cnr-2000"]
REAL = sorted(path.stem for path in SHARED.glob("graphs/*.npz"))
# The labels of the others are countries and single entities, not communities.
LABELLED = [
    name
    for name in REAL
    if (SHARED / "graphs" / f"{name}.labels.npy").exists() and not name.startswith(("as-", "linkage-"))
]
SET_ASIDE = LABELLED[::3]  # No constant was tuned on these.


def load_peers():
    if not SHARED.is_dir():
        raise SystemExit(f"the benchmarks need the baselines and graphs in {SHARED}")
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


def largest_component(matrix):
    """Return (matrix, mask). The baselines need a connected graph."""
    labels = connected_components(matrix, directed=False)[1]
    mask = labels == np.bincount(labels).argmax()
    return (matrix if mask.all() else sp.csr_array(matrix[mask][:, mask])), mask


def real(name):
    return sp.csr_array(sp.load_npz(SHARED / "graphs" / f"{name}.npz")).astype(float)


def labelled(name):
    matrix, mask = largest_component(real(name))
    return matrix, np.load(SHARED / "graphs" / f"{name}.labels.npy")[mask]


def load(name):
    """Return a graph's largest component. A name that ends in "~" has its vertices shuffled."""
    base = name.removesuffix("~")
    build = GENERATED.get(base) or HELD_OUT.get(base)
    matrix = largest_component(build() if build else real(base))[0]
    if name != base:
        order = np.random.default_rng(0).permutation(matrix.shape[0])
        matrix = sp.csr_array(matrix[order][:, order])
    matrix.sort_indices()
    return matrix
