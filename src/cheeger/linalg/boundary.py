"""Values that a solution must take at given vertices."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from cheeger.graph.core import Graph

FixedValues: TypeAlias = Mapping[Any, ArrayLike] | tuple[Iterable[Hashable], ArrayLike]


class Boundary(NamedTuple):
    graph: Graph
    vertices: np.ndarray
    values: np.ndarray  # A number or a row for each of those vertices.

    @property
    def columns(self) -> np.ndarray:
        return self.values[:, None] if self.values.ndim == 1 else self.values

    def added_to(self, b: np.ndarray, single: bool) -> np.ndarray:
        """Return b plus the pull of the fixed values on the other vertices. A `single` column serves all values."""
        if len(self.vertices) == 0:
            return np.require(b, float, ["C", "W"])
        if not single and self.values.ndim == 2 and b.shape[1] != self.values.shape[1]:
            raise ValueError(f"b has {b.shape[1]} columns, but each fixed vertex has {self.values.shape[1]} values")
        csr = self.graph.csr
        ties = sp.csr_array((csr.weights, csr.indices.view(np.int32), csr.indptr), shape=(csr.n, csr.n))[self.vertices]
        total = np.ascontiguousarray(b + ties.T @ (self.graph.unit * self.columns))
        total[self.vertices] = 0
        return total


def checked_boundary(graph: Graph, fixed: Any) -> Boundary:
    """Return the user's `fixed` by vertex positions, or raise `ValueError`."""
    if hasattr(fixed, "loc"):  # A pandas Series or DataFrame, indexed by vertex.
        fixed = fixed.index, fixed.to_numpy()
    if isinstance(fixed, Mapping):
        fixed = list(fixed), list(fixed.values())
    if not (isinstance(fixed, tuple) and len(fixed) == 2 and isinstance(fixed[0], Iterable)):
        raise ValueError("fixed must be a dictionary {vertex: value}, or a tuple (vertices, values)")
    names = fixed[0]
    is_mask = getattr(names, "dtype", None) == np.dtype(bool)
    vertices = graph.vertices(names, "fixed") if is_mask else graph.name_index.known_positions(names, "fixed")
    try:
        values = np.asarray(fixed[1], float)
    except (TypeError, ValueError):
        raise ValueError("each fixed vertex needs a number, or a row of equally many numbers") from None
    if values.ndim == 0:
        values = np.full(len(vertices), values)
    if values.ndim > 2 or len(values) != len(vertices):
        raise ValueError(f"fixed has {len(vertices):,} vertices, but its values have shape {values.shape}")
    if not np.isfinite(values).all():
        raise ValueError(
            f"the value fixed at vertex {graph.names[vertices[np.argwhere(~np.isfinite(values))[0, 0]]]} is not finite"
        )
    if len(vertices) and (counts := np.bincount(vertices)).max() > 1:
        raise ValueError(f"vertex {graph.names[counts.argmax()]} is fixed twice; list each vertex once")
    return Boundary(graph, vertices, values)


def free_vertices(boundary: Boundary, shift: float) -> np.ndarray:
    """Return the mask of the vertices that the equations decide, or raise `ValueError` if they leave any open."""
    graph = boundary.graph
    free = np.ones(graph.n, bool)
    free[boundary.vertices] = False
    if shift > 0:
        return free & (graph.csr.mass > 0)
    labels = graph.components.labels
    held = np.zeros(graph.components.count, bool)
    held[labels[boundary.vertices]] = True
    if not held.all():
        raise ValueError(
            f"the component of vertex {graph.names[held[labels].argmin()]} has no fixed vertex, so its values are open "
            f"(components without one: {np.count_nonzero(~held):,}); fix a vertex in each, or give a small shift"
        )
    return free
