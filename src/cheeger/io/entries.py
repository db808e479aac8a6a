"""From a matrix's entries to `Edges`."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from cheeger.graph.edges import Edges
from cheeger.graph.names import as_array
from cheeger.io.options import Options
from cheeger.io.weights import Place, require_weights


def matrix_edges(matrix: Any, options: Options, names: np.ndarray | None = None, place: Place | None = None) -> Edges:
    """Take a square matrix, or with `options.bipartite` one of any shape, whose `names` list rows and then columns."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError(f"expected a matrix of real weights, got {matrix.dtype} of shape {matrix.shape}")
    height, width = matrix.shape
    if height != width and not options.bipartite:
        remedy = "pass bipartite=True if its rows and columns are two kinds of vertex"
        remedy += ", or format='edges' if it lists edges" * (min(height, width) <= 3)
        raise ValueError(f"an adjacency matrix must be square, but this is {height:,} by {width:,}; {remedy}")
    entries = sp.coo_array(matrix if sp.issparse(matrix) else matrix.astype(np.float64, copy=False))
    sources, targets = entries.coords
    if options.weight is False:
        sources, targets = entries.nonzero()
        weights = None
    else:
        weights = require_weights(
            entries.data.astype(np.float64, copy=False),
            place or (lambda i: f"entry ({sources[i]}, {targets[i]})"),
            options,
        )
    if not options.bipartite:
        return Edges(sources, targets, weights, np.arange(height) if names is None else names, ["Read a matrix."])
    names = np.r_[:height, :width] if names is None else names
    if len(names) != height + width:
        raise ValueError(f"got {len(names)} names for {height} rows and {width} columns; give one name for each")
    note = "Read a matrix whose rows and columns are two kinds of vertex"
    if names.dtype != object or len(set(map(str, names))) < len(names):
        names = as_array([f"{'L' if i < height else 'R'}{name}" for i, name in enumerate(names.tolist())])
        note += "; their names begin with 'L' and 'R'"
    return Edges(sources, targets + height, weights, names, [f"{note}."], directed=False)
