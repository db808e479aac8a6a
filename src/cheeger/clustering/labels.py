"""Anyone's labels, lined up with a graph's vertices."""

import numbers
import os
import re
from collections.abc import Collection, Iterable, Mapping, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from cheeger.clustering.result import Clustering
from cheeger.graph.core import Graph
from cheeger.graph.csr import LABEL
from cheeger.graph.isolated import with_isolated
from cheeger.graph.names import as_array, is_integer_text
from cheeger.graph.wording import counted, examples

_GROUP_TYPES = (Set, list, tuple, range, np.ndarray)


class Labels(NamedTuple):
    graph: Graph  # The given one, followed by any vertices that only the labels name.
    labels: np.ndarray  # Per vertex: -1 or 0..k-1, all used.
    cluster_names: np.ndarray  # Per cluster: the user's label.
    notes: list[str]

    def details(self, given: Graph) -> dict[str, int]:
        """Return what a saved result must know to complete the `given` graph again."""
        return {"added_vertices": self.graph.n - given.n} if self.graph.n > given.n else {}


def align_labels(graph: Graph, labels: Any, *, partial: bool = False) -> Labels:
    """Return one cluster number per vertex, each cluster's name, and sentences on what did not match.

    `labels` is a sequence in the order of `graph.names`; a mapping, pandas Series, data frame or file keyed
    by vertex name; a list of sets; a `Clustering`; or an igraph `VertexClustering`. -1, None and NaN mean unassigned.

    A vertex that the graph lacks is added to it, without edges. A vertex in two clusters is an error. Unless `partial`
    is set, so is an added vertex that shares a cluster, and a vertex that has edges but no label. Sets may always leave
    vertices out, as they have no other way to say "unassigned".

    >>> align_labels(Graph(np.ones((3, 3)), names="abc"), {"c": "red", "a": "blue", "b": None}).labels.tolist()
    [0, -1, 1]
    """
    if isinstance(labels, Labels):
        return labels
    if isinstance(labels, str | os.PathLike):
        return _from_table(graph, labels, partial)
    if isinstance(labels, Clustering):
        if np.array_equal(labels.graph.names, graph.names):
            return Labels(graph, labels.labels.astype(LABEL), labels.cluster_names, [])
        return by_name(graph, labels.graph.names, np.append(labels.cluster_names, [None])[labels.labels], partial)
    if hasattr(labels, "membership") and hasattr(labels, "graph"):
        if graph.named and "name" in labels.graph.vs.attributes():
            return by_name(graph, labels.graph.vs["name"], labels.membership, partial)
        return by_position(graph, labels.membership)
    if hasattr(labels, "columns"):
        if len(labels.columns) == 1:
            return align_labels(graph, labels[labels.columns[0]], partial=partial)
        return _from_table(graph, labels, partial)
    if hasattr(labels, "iloc"):
        return _from_pandas_series(graph, labels, partial)
    if isinstance(labels, Mapping):
        values = as_array(labels.values())
        if len(values) and all(isinstance(value, Set | list | np.ndarray) for value in values):
            return _from_groups(graph, values, as_array(labels), partial)
        return by_name(graph, labels, values, partial)
    if not isinstance(labels, Iterable):
        raise ValueError(f"labels must be an array, a mapping, a list of sets or a file, got {type(labels).__name__}")
    values = as_array(labels)
    if values.ndim == 1 and len(values) and all(isinstance(value, _GROUP_TYPES) for value in values):
        return _from_groups(graph, values, np.arange(len(values)), partial)
    if isinstance(labels, Set):
        raise ValueError("labels is a single set; give a list of sets, one per cluster")
    return by_position(graph, values)


def by_position(graph: Graph, values: Any) -> Labels:
    """Take one label per vertex, in the order of `graph.names`."""
    values = as_array(values)
    if values.shape != (graph.n,):
        given = counted(len(values), "label") if values.ndim == 1 else f"labels of shape {values.shape}"
        raise ValueError(f"got {given} for {counted(graph.n, 'vertex')}; give one per vertex, or key them by name")
    return Labels(graph, *_numbered(values), [])


def by_name(graph: Graph, vertices: Any, values: Any, partial: bool, *, complete: bool = True) -> Labels:
    """Take one label per named vertex. Labels that are not `complete` may leave vertices out."""
    vertices, (codes, cluster_names) = as_array(vertices), _numbered(as_array(values))
    positions, notes = graph.name_index.positions(vertices), []
    known = graph.n
    if (unknown := positions < 0).any():
        if unknown.all():
            raise _unknown_vertices(graph, vertices, "")
        # An edge list cannot mention a vertex without edges.
        places, added = _in_order_of_appearance(vertices[unknown])
        positions[unknown] = known + places
        graph = with_isolated(graph, added)
        notes.append(
            f"Kept {counted(len(added), 'vertex')} that only the labels name, without edges: {examples(added)}."
        )
    labels = np.full(graph.n, -1, LABEL)
    labels[positions] = codes
    mentions = np.bincount(positions, minlength=graph.n)
    if len(torn := np.unique(positions[labels[positions] != codes])):
        raise ValueError(
            f"the labels repeat {counted(len(torn), 'vertex')} in different clusters: {examples(graph.names[torn])}; "
            "give each vertex one cluster"
        )
    if graph.n > known and not partial:
        # A loner changes no cluster. Any other may be a misspelt name, or a sign that edges are missing.
        shares = (labels[known:] >= 0) & (np.bincount(labels + 1)[labels[known:] + 1] > 1)
        if shares.any():
            remedy = ", drop these labels, or pass partial=True to keep them as vertices without edges"
            raise _unknown_vertices(graph, graph.names[known:][shares], remedy)
    if len(repeated := graph.names[mentions > 1]):
        notes.append(f"The labels repeat {counted(len(repeated), 'vertex')} in the same cluster: {examples(repeated)}.")
    if complete and not partial and len(missing := graph.names[(mentions == 0) & (np.diff(graph.csr.indptr) > 0)]):
        raise ValueError(
            f"labels are missing for {counted(len(missing), 'vertex')}: {examples(missing)}; "
            "give them the label -1, or pass partial=True, to leave them unassigned"
        )
    if len(missing := graph.names[mentions == 0]):
        notes.append(f"Labels are missing for {counted(len(missing), 'vertex')}, left unassigned: {examples(missing)}.")
    labels, used = _numbered(labels)
    return Labels(graph, labels, cluster_names[used], notes)


def on_one_graph(given: Graph, first: Labels, second: Labels) -> tuple[Labels, Labels]:
    """Put two labellings of the `given` graph on one graph. What only one added, the other leaves unassigned."""
    graph, added = first.graph, second.graph.names[given.n :]
    positions = graph.name_index.positions(added)
    if (new := positions < 0).any():
        positions[new] = graph.n + np.arange(new.sum())
        graph = with_isolated(graph, added[new])
    one, other = np.full((2, graph.n), -1, LABEL)
    one[: first.graph.n] = first.labels
    other[np.r_[: given.n, positions]] = second.labels
    return first._replace(graph=graph, labels=one), second._replace(graph=graph, labels=other)


def _unknown_vertices(graph: Graph, names: np.ndarray, other_remedies: str) -> ValueError:
    return ValueError(
        f"the labels name {counted(len(names), 'unknown vertex')}: {examples(names)}; "
        f"use names from the graph, such as {examples(graph.names[:2])}{other_remedies}"
    )


def _in_order_of_appearance(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (a number from 0 per value, the distinct values)."""
    items = values.tolist()
    numbers = {item: number for number, item in enumerate(dict.fromkeys(items))}
    return np.fromiter(map(numbers.__getitem__, items), np.int64, len(items)), as_array(numbers)


def _from_groups(graph: Graph, groups: Any, cluster_names: np.ndarray, partial: bool) -> Labels:
    sizes = np.fromiter(map(len, groups), np.int64, len(groups))
    return by_name(graph, chain.from_iterable(groups), np.repeat(cluster_names, sizes), partial, complete=False)


def _from_table(graph: Graph, table: Any, partial: bool) -> Labels:
    from cheeger.io.labels import read_aligned
    from cheeger.io.options import Options

    try:
        return read_aligned(table, graph, partial, Options())
    except ValueError as error:
        raise ValueError(
            re.sub(r"; pass (?=\w+=|its enc)", "; use read_labels, and pass it ", str(error), count=1)
        ) from None


def _from_pandas_series(graph: Graph, series: Any, partial: bool) -> Labels:
    """The index names the vertices, unless it is pandas' default or the graph has no names for it to match."""
    index, counting = as_array(series.index), np.arange(graph.n)
    if len(index) == graph.n:
        positions = graph.name_index.positions(index)
        if type(series.index).__name__ == "RangeIndex" and np.array_equal(index, counting):
            if (positions >= 0).all() and (positions != counting).any():
                raise ValueError(
                    "the Series' index 0, 1, 2, ... could be vertex names or row numbers, and the graph's vertices are "
                    "in another order; pass labels.to_dict() to match by name, or labels.to_numpy() to match by order"
                )
            return by_position(graph, series)
        if not graph.named and (positions < 0).all():
            note = "The graph has no vertex names, so the labels were matched by order and their index was not used."
            return by_position(graph, series)._replace(notes=[note])
    return by_name(graph, index, series, partial)


def _numbered(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (-1 or 0..k-1 per value, the k distinct labels in their natural order)."""
    if values.dtype.kind in "biuf":
        distinct, codes = _distinct_numbers(values)
        if values.dtype.kind in "iu":
            assigned = distinct != -1
            return np.where(assigned, np.cumsum(assigned) - 1, -1).astype(LABEL)[codes], distinct[assigned]
    else:
        try:
            codes, distinct = _in_order_of_appearance(values)
        except TypeError as error:
            raise ValueError(f"each vertex needs one label, such as a number or a text ({error})") from None
    seen = [tidy_label(label) for label in distinct.tolist()]
    names = _in_natural_order(dict.fromkeys(label for label in seen if label is not None))
    number = {None: -1} | {label: code for code, label in enumerate(names)}
    return np.array([number[label] for label in seen], LABEL)[codes], as_array(names)


def _distinct_numbers(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if values.dtype.kind == "i" and len(values) and values.min() >= -1 and values.max() < len(values):
        shifted = values.astype(np.int64) + 1  # Counting is several times as fast as sorting.
        present = np.bincount(shifted) > 0
        return np.flatnonzero(present) - 1, (np.cumsum(present) - 1)[shifted]
    return np.unique(values, return_inverse=True)


def tidy_label(label: Any) -> Any:
    """Return None for "unassigned", and an integer for 3.0 or "3"."""
    if isinstance(label, str):
        if not is_integer_text(label):
            return label or None
        label = int(label)
    elif isinstance(label, numbers.Real) and not isinstance(label, numbers.Integral):
        if label == label and not float(label).is_integer():
            raise ValueError(f"labels must be whole numbers or names, got {label}")
        label = int(float(label)) if label == label else None
    elif type(label).__name__ in ("NAType", "NaTType"):  # pandas' own missing values
        return None
    return None if isinstance(label, numbers.Integral) and label == -1 else label


def _in_natural_order(labels: Collection[Any]) -> list[Any]:
    """Return the integers by value, and then the others by their text."""
    integers = {kind for kind in set(map(type, labels)) if issubclass(kind, numbers.Integral)}
    others = sorted((label for label in labels if type(label) not in integers), key=str)
    return sorted(label for label in labels if type(label) in integers) + others
