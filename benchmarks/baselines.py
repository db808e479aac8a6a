"""What a user would run in place of cheeger, and measures that rely on none of its code.

The benchmarks use these when ../shared, which has a set-up of the same libraries under the same names, is absent.
"""

import random

import approx_chol
import igraph
import networkit
import numpy as np
import pyamg
import pymetis
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, cg, eigsh, lobpcg, splu
from sklearn.cluster import spectral_clustering

# Measures.


def degrees(matrix):
    return matrix @ np.ones(matrix.shape[0])


def laplacian(matrix):
    return sp.csr_matrix(sp.diags_array(degrees(matrix)) - matrix)


def _contracted(matrix, labels):
    clusters = np.unique(labels, return_inverse=True)[1]
    members = sp.csr_array((np.ones(len(clusters)), (np.arange(len(clusters)), clusters)))
    return members.T @ matrix @ members


def outside(matrix, labels):
    between = _contracted(matrix, labels)
    return degrees(between - sp.diags_array(between.diagonal())) / degrees(between)


def conductance(matrix, mask):
    return float(outside(matrix, mask).max())


def modularity(matrix, labels):
    shares = _contracted(matrix, labels) / matrix.sum()
    return shares.trace() - degrees(shares) @ degrees(shares)


def rayleigh(matrix, x):
    edges = sp.triu(matrix).tocoo()
    mass = degrees(matrix)
    return float(edges.data @ (x[edges.row] - x[edges.col]) ** 2 / (mass @ (x - np.average(x, weights=mass)) ** 2))


def sweep(matrix, x):
    order = np.argsort(x, kind="stable")
    ordered = sp.csr_array(matrix)[order][:, order]
    cuts = np.cumsum(degrees(sp.triu(ordered, 1)) - degrees(sp.tril(ordered, -1)))[:-1]
    volumes = np.cumsum(degrees(ordered))
    size = 1 + np.argmin(cuts / np.minimum(volumes[:-1], volumes[-1] - volumes[:-1]))
    return np.isin(np.arange(len(x)), order[:size])


# Solvers of Lx = b, to a relative residual of 1e-8.


def _operator(n, function):
    return LinearOperator((n, n), lambda x: function(x.ravel()), dtype=float)


def _cholesky(matrix):
    factor = approx_chol.factorize(laplacian(matrix))
    return _operator(matrix.shape[0], lambda residual: factor.solve(residual - residual.mean()))


def cg_jacobi(matrix, b):
    return cg(laplacian(matrix), b, rtol=1e-8, M=sp.diags_array(1 / degrees(matrix)))[0]


def cg_chol(matrix, b):
    return cg(laplacian(matrix), b, rtol=1e-8, M=_cholesky(matrix))[0]


def _grounded_cg(matrix, b, multigrid):
    grounded = laplacian(matrix)[:-1, :-1]
    return np.append(cg(grounded, b[:-1], rtol=1e-8, M=multigrid(grounded).aspreconditioner())[0], 0)


def cg_ruge_stuben(matrix, b):
    return _grounded_cg(matrix, b, pyamg.ruge_stuben_solver)


def cg_aggregation(matrix, b):
    return _grounded_cg(matrix, b, pyamg.smoothed_aggregation_solver)


# Eigensolvers. Each returns the vectors 2 to k of Lx = λDx.


def _normalized(matrix):
    """Return D^-1/2 L D^-1/2, and D^1/2 as a vector."""
    roots = np.sqrt(degrees(matrix))
    scaling = sp.diags_array(1 / roots)
    return sp.csr_matrix(scaling @ laplacian(matrix) @ scaling), roots


def arpack(matrix, k):
    normalized, roots = _normalized(matrix)
    walk = sp.csr_matrix(sp.eye(len(roots)) - normalized)
    walk.eliminate_zeros()
    return eigsh(walk, k, which="LA", tol=1e-6, ncv=max(32, 2 * k + 1), rng=0)[1][:, -2::-1] / roots[:, None]


def shift_invert(matrix, k):
    normalized, roots = _normalized(matrix)
    inverse = _operator(len(roots), sparse_lu(normalized + 1e-9 * sp.eye(len(roots))).solve)
    return eigsh(inverse, k, which="LA", tol=1e-4, rng=0)[1][:, -2::-1] / roots[:, None]


def sparse_lu(definite):
    """SuperLU, told that the matrix is symmetric and needs no pivoting."""
    return splu(sp.csc_matrix(definite), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def _lobpcg(matrix, k, inverse):
    """The tolerance is a hundredth of λ2, which each pass estimates for the next."""
    normalized, roots = _normalized(matrix)
    options = {"M": _operator(len(roots), lambda r: roots * (inverse @ (roots * r))), "Y": roots[:, None]}
    start = np.random.default_rng(0).standard_normal((len(roots), k - 1))
    values, vectors = lobpcg(normalized, start, largest=False, tol=1e-12, maxiter=3, **options)
    tol = np.inf
    while tol > values.min() / 50:
        tol = values.min() / 100
        values, vectors = lobpcg(normalized, vectors, largest=False, tol=tol, maxiter=500, **options)
    return vectors[:, np.argsort(values)] / roots[:, None]


def lobpcg_chol(matrix, k):
    return _lobpcg(matrix, k, _cholesky(matrix))


def lobpcg_amg(matrix, k):
    definite = sp.csr_matrix(laplacian(matrix) + sp.diags_array(1e-9 * degrees(matrix)))
    return _lobpcg(matrix, k, pyamg.smoothed_aggregation_solver(definite).aspreconditioner())


def inverse_lanczos_chol(matrix, k):
    system = laplacian(matrix)
    precondition = _cholesky(matrix)
    mass = degrees(matrix)
    roots = np.sqrt(mass)

    def pseudo_inverse(y):
        x = cg(system, roots * y - mass * (roots @ y) / mass.sum(), rtol=1e-4, M=precondition)[0]
        return roots * (x - np.average(x, weights=mass))

    return (
        eigsh(_operator(len(mass), pseudo_inverse), k - 1, tol=1e-2, ncv=2 * k + 2, rng=0)[1][:, ::-1] / roots[:, None]
    )


# Clusterings. Each returns labels.


def sklearn_default(matrix, k, **options):
    return spectral_clustering(sp.csr_matrix(matrix), n_clusters=k, random_state=0, **options)


def sklearn_lobpcg(matrix, k):
    return sklearn_default(matrix, k, eigen_solver="lobpcg", assign_labels="cluster_qr")


def sklearn_amg(matrix, k):
    return sklearn_default(matrix, k, eigen_solver="amg", assign_labels="cluster_qr")


def metis(matrix, k):
    return np.array(pymetis.part_graph(k, pymetis.CSRAdjacency(matrix.indptr, matrix.indices)).vertex_part)


CLUSTER = [sklearn_default, sklearn_lobpcg, sklearn_amg, metis]


def leiden(matrix, resolution=1.0, seed=0):
    edges = sp.triu(matrix).tocoo()
    graph = igraph.Graph(n=matrix.shape[0], edges=np.column_stack(edges.coords))
    random.seed(seed)  # igraph draws from Python's generator.
    return np.array(graph.community_leiden("modularity", edges.data, resolution=resolution).membership)


def parallel_leiden(matrix):
    edges = sp.triu(matrix).tocoo()
    ends = tuple(end.astype(np.uint64) for end in edges.coords)
    search = networkit.community.ParallelLeiden(networkit.GraphFromCoo((edges.data, ends), matrix.shape[0], True))
    return np.array(search.run().getPartition().getVector())
