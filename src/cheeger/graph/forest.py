"""Union-find, for kernels."""

import numpy as np

from cheeger.runtime.jit import inlined, signed


@inlined
def find_root(parents: np.ndarray, u: int) -> int:
    """Return the vertex that is its own parent in u's tree, and halve the path on the way."""
    while parents[u] != u:
        parents[u] = parents[parents[u]]
        u = signed(parents[u])
    return u
