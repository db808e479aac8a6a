"""The public `Graph`."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import numpy as np
import scipy.sparse as sp

from cheeger.graph.blocks import Components, components
from cheeger.graph.edges import Edges, merge
from cheeger.graph.names import NameIndex, as_names
from cheeger.graph.validate import checked_adjacency

Value = TypeVar("Value")


class Graph:
    """An immutable undirected graph with positive weights.

    `obj` is copied and never altered. A stored zero is no edge, and a self-loop adds its weight once to the degree.
    Build a `Graph` once to use it in several calls: it keeps its multigrid hierarchy.

    Parameters
    ----------
    obj : matrix, graph or table
        A dense or SciPy sparse matrix; a NetworkX or igraph graph, with its own names and order; or a pandas or
        Polars table of edges or of a matrix's entries. Directions and repeats merge as in `read_graph`.
    symmetrize : {"max", "min", "mean", "sum"}, optional
        How to combine the two directions of an edge. An unsymmetric matrix is an error without it, and an undirected
        graph is not affected.
    names : iterable, optional
        A matrix's vertex names, by default 0 to n - 1. With `bipartite`, those of the rows and then of the columns.
    source, target, weight, weights_are, bipartite
        As in `read_graph`. For a NetworkX or igraph graph, `weight` names the edge attribute.

    Attributes
    ----------
    notes : tuple of str
        What was understood of the input.
    origin : str
        The columns that the edges came from and any conversion of their weights, in a sentence; or empty.
    file_name : str
        The name of the file that it was read from, without its folder; or empty.
    numbered : bool
        Whether the input numbered the vertices from 1, in this order, as well as naming them. Pajek files do.

    Examples
    --------
    >>> Graph([[0, 1, 0], [1, 0, 2], [0, 2, 0]], names=["a", "b", "c"])
    <Graph: 3 vertices, 2 edges>
    """

    def __init__(
        self,
        obj: Any,
        *,
        symmetrize: str | None = None,
        names: Iterable[Hashable] | None = None,
        source: str | int | Sequence[str | int] | None = None,
        target: str | int | Sequence[str | int] | None = None,
        weight: str | int | None = None,
        weights_are: str | None = None,
        bipartite: bool | None = None,
    ) -> None:
        self.notes: tuple[str, ...] = ()
        self.origin = ""
        self.file_name = ""
        self.numbered = False
        if isinstance(obj, Graph):
            self.notes = obj.notes
            names = obj._names if names is None else names
            obj = obj.to_scipy()
        if weight is False or weights_are or bipartite or not (isinstance(obj, np.ndarray | Edges) or sp.issparse(obj)):
            from cheeger.io.objects import unwrap
            from cheeger.io.options import Options

            options = Options(source=source, target=target, weight=weight, weights_are=weights_are, bipartite=bipartite)
            obj, names = unwrap(obj, names, options)
        if isinstance(obj, Edges):
            self._names: np.ndarray | None = obj.names
            adjacency, notes = merge(obj, symmetrize)
            self.notes += tuple(notes)
            self.origin = obj.origin
            self.numbered = obj.numbered
        else:
            self._names = None if names is None else as_names(names)
            adjacency = checked_adjacency(obj, symmetrize, self._names)
        # For the layers above: weights in `csr` and `loops` are the user's divided by `unit`.
        self.csr, self.loops, self.unit = adjacency
        self._derived: dict[Hashable, Any] = {}

    @classmethod
    def from_edges(
        cls,
        edges: Any,
        weights: Any = None,
        *,
        names: Iterable[Hashable] | None = None,
        weights_are: str | None = None,
        bipartite: bool = False,
    ) -> "Graph":
        """Build a graph from a list or array of edges. Directions and repeats merge as in `read_graph`.

        Parameters
        ----------
        edges : iterable or array
            Pairs (u, v), triples (u, v, weight), or an array of shape (m, 2), (m, 3) or (2, m).
        weights : array of m numbers, optional
            The weights of pairs.
        names : iterable, optional
            All vertices in order, such as `range(n)`, to keep those without edges. By default they are those of the
            edges: integers in order, and other names in order of appearance.
        weights_are, bipartite
            As in `read_graph`.

        Returns
        -------
        Graph

        Examples
        --------
        >>> Graph.from_edges([("a", "b"), ("b", "c")], [2, 0.5]).degrees.tolist()
        [2.0, 2.5, 0.5]
        """
        from cheeger.io.objects import from_edges
        from cheeger.io.options import Options

        return cls(from_edges(edges, weights, names, Options(weights_are=weights_are, bipartite=bipartite)))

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
        return f"<Graph: {self.n:,} vertices, {self.m:,} edges{self.origin and '. ' + self.origin}>"


# What a call takes as its graph: a `Graph`, or anything that `Graph` takes. NetworkX, igraph and frames are optional.
GraphLike: TypeAlias = Graph | sp.sparray | sp.spmatrix | np.ndarray | Any


def as_graph(g: GraphLike) -> Graph:
    """Return `g` itself if it is a `Graph`, so that what it has computed is reused."""
    return g if isinstance(g, Graph) else Graph(g)
