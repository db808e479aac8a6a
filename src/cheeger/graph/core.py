"""The public `Graph`."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp

from cheeger.graph.blocks import Components, components
from cheeger.graph.columns import Choice
from cheeger.graph.edges import Edges, merge
from cheeger.graph.foreign import unweighted, unwrap
from cheeger.graph.names import NameIndex, as_names
from cheeger.graph.validate import checked_adjacency

Value = TypeVar("Value")


class Graph:
    """An immutable undirected graph with positive weights.

    `obj` is copied and never altered. A stored zero is no edge, and a self-loop adds its weight once to the degree.

    - A square matrix, dense or in any SciPy sparse format. If unsymmetric, it is an error unless `symmetrize` says how
      to combine the two directions: "max", "min", "mean" or "sum". Vertices are named 0 to n - 1 unless `names` are
      given.
    - A NetworkX or igraph graph, with its own names and order. Weights are the edge attribute `weight`.
    - A pandas or Polars table of edges. Columns are found by their usual titles, or by `source`, `target` and `weight`.

    `weight=False` ignores weights. Directions and repeats in graphs and tables merge as in `read_graph`, and `notes`
    says what was understood.

    Build a `Graph` once to use it in several calls: it keeps its multigrid hierarchy.

    >>> Graph([[0, 1, 0], [1, 0, 2], [0, 2, 0]], names=["a", "b", "c"])
    <Graph: 3 vertices, 2 edges>
    """

    def __init__(
        self,
        obj: Any,
        *,
        symmetrize: str | None = None,
        names: Iterable[Hashable] | None = None,
        source: Choice = None,
        target: Choice = None,
        weight: Choice = None,
    ) -> None:
        notes: Iterable[str] = ()
        if isinstance(obj, Graph):
            obj, names, notes = obj.to_scipy(), obj._names if names is None else names, obj.notes
        elif not (sp.issparse(obj) or isinstance(obj, np.ndarray)):
            obj, names = unwrap(obj, names, source, target, weight)
        if isinstance(obj, Edges):
            self._names: np.ndarray | None = obj.names
            adjacency, notes = merge(obj, symmetrize)
        else:
            self._names = None if names is None else as_names(names)
            adjacency = checked_adjacency(obj if weight is not False else unweighted(obj), symmetrize, self._names)
        # For the layers above: weights in `csr` and `loops` are the user's divided by `unit`.
        self.csr, self.loops, self.unit = adjacency
        self.notes = tuple(notes)
        self._derived: dict[Hashable, Any] = {}

    @property
    def n(self) -> int:
        """The number of vertices."""
        return self.csr.n

    @property
    def m(self) -> int:
        """The number of edges, self-loops left out."""
        return self.csr.arcs // 2

    @cached_property
    def names(self) -> np.ndarray:
        """The name of each vertex, in the order of every per-vertex array."""
        names = np.arange(self.n) if self._names is None else self._names
        names.flags.writeable = False
        return names

    @property
    def named(self) -> bool:
        """Whether the vertices were given names, rather than numbered by position."""
        return self._names is not None

    @property
    def degrees(self) -> np.ndarray:
        """The weighted degree of each vertex."""
        return self.csr.mass * self.unit

    @cached_property
    def volume(self) -> float:
        """The sum of the degrees."""
        return float(self.csr.mass.sum()) * self.unit

    @cached_property
    def components(self) -> Components:
        """The connected components: `.count`, and `.labels` per vertex."""
        return components(self.csr)

    def to_scipy(self) -> sp.csr_array:
        """Return a copy of the adjacency matrix, with self-loops on the diagonal."""
        matrix = self.csr.to_scipy()
        if self.loops.any():
            matrix = sp.csr_array(matrix + sp.diags_array(self.loops))
        matrix.data *= self.unit
        return matrix

    @cached_property
    def name_index(self) -> NameIndex:
        return NameIndex(self.n, self._names)

    def vertices(self, members: Any, argument: str = "members") -> np.ndarray:
        """Return the sorted positions of `members`: one name, several names, or a mask of n booleans."""
        return self.name_index.resolve(members, argument)

    def derived(self, key: Hashable, build: Callable[[], Value]) -> Value:
        """Return `build()`, computed once for this graph and `key`."""
        if key not in self._derived:
            self._derived.setdefault(key, build())
        return self._derived[key]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_derived": {}}

    def __repr__(self) -> str:
        return f"<Graph: {self.n:,} vertices, {self.m:,} edges>"


def as_graph(g: Any) -> Graph:
    """Return `g` itself if it is a `Graph`, so that what it has computed is reused."""
    return g if isinstance(g, Graph) else Graph(g)
