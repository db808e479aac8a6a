"""Anyone's labels, lined up with a graph's vertices."""

import numbers
import os
import re
from collections.abc import Iterable, Mapping, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from cheeger.clustering.result import Clustering
from cheeger.graph.core import Graph
from cheeger.graph.csr import LABEL
from cheeger.graph.names import as_array, is_integer_text
from cheeger.graph.wording import counted, examples

_GROUP_TYPES = (Set, list, tuple, range, np.ndarray)


class Labels(NamedTuple):
    labels: np.ndarray  # Per vertex: -1 or 0..k-1, all used.
    cluster_names: np.ndarray  # Per cluster: the user's label.
    notes: list[str]


def align_labels(graph: Graph, labels: Any, *, partial: bool = False) -> Labels:
    """Return one cluster number per vertex, each cluster's name, and sentences on what was left out.

    `labels` is a sequence in the order of `graph.names`; a mapping, pandas Series, data frame or file keyed
    by vertex name; a list of sets; a `Clustering`; or an igraph `VertexClustering`. -1, None and NaN mean unassigned.

    A vertex in two clusters is an error, and so is a cluster member that the graph lacks. So is a vertex that has edges
    but no label, unless `partial` is set or the labels are sets, which have no other way to leave a vertex out.

    >>> align_labels(Graph(np.ones((3, 3)), names="abc"), {"c": "red", "a": "blue", "b": None}).labels.tolist()
    [0, -1, 1]
    """
    if isinstance(labels, Labels):
        return labels
    if isinstance(labels, str | os.PathLike):
        return _from_table(graph, labels, partial)
    if isinstance(labels, Clustering):
        if np.array_equal(labels.graph.names, graph.names):
            return Labels(labels.labels.astype(LABEL), labels.cluster_names, [])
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
            return _from_groups(graph, values, as_array(labels))
        return by_name(graph, labels, values, partial)
    if not isinstance(labels, Iterable):
        raise ValueError(f"labels must be an array, a mapping, a list of sets or a file, got {type(labels).__name__}")
    values = as_array(labels)
    if values.ndim == 1 and len(values) and all(isinstance(value, _GROUP_TYPES) for value in values):
        return _from_groups(graph, values, np.arange(len(values)))
    if isinstance(labels, Set):
        raise ValueError("labels is a single set; give a list of sets, one per cluster")
    return by_position(graph, values)


def by_position(graph: Graph, values: Any) -> Labels:
    """Take one label per vertex, in the order of `graph.names`."""
    values = as_array(values)
    if values.shape != (graph.n,):
        given = counted(len(values), "label") if values.ndim == 1 else f"labels of shape {values.shape}"
        raise ValueError(f"got {given} for {counted(graph.n, 'vertex')}; give one per vertex, or key them by name")
    return Labels(*_numbered(values), [])


def by_name(graph: Graph, vertices: Any, values: Any, partial: bool) -> Labels:
    """Take one label per named vertex."""
    vertices, (codes, cluster_names) = as_array(vertices), _numbered(as_array(values))
    positions, notes = graph.name_index.positions(vertices), []
    if (unknown := positions < 0).any():
        # An edge list cannot mention a vertex without edges, and leaving out a loner changes no cluster.
        loner = (codes < 0) | (np.bincount(codes + 1)[codes + 1] == 1)
        if (strangers := unknown if unknown.all() else unknown & ~loner).any():
            raise ValueError(
                f"the labels name {counted(strangers.sum(), 'unknown vertex')}: {examples(vertices[strangers])}; "
                f"use names from the graph, such as {examples(graph.names[:2])}, or drop these labels"
            )
        count, shown = counted(unknown.sum(), "unknown vertex"), examples(vertices[unknown])
        notes.append(f"Ignored {count}, unassigned or alone in a cluster: {shown}.")
        positions, codes = positions[~unknown], codes[~unknown]
    labels = np.full(graph.n, -1, LABEL)
    labels[positions] = codes
    mentions = np.bincount(positions, minlength=graph.n)
    if len(torn := np.unique(positions[labels[positions] != codes])):
        raise ValueError(
            f"the labels repeat {counted(len(torn), 'vertex')} in different clusters: {examples(graph.names[torn])}; "
            "give each vertex one cluster"
        )
    if len(repeated := graph.names[mentions > 1]):
        notes.append(f"The labels repeat {counted(len(repeated), 'vertex')} in the same cluster: {examples(repeated)}.")
    if not partial and len(missing := graph.names[(mentions == 0) & (np.diff(graph.csr.indptr) > 0)]):
        raise ValueError(
            f"labels are missing for {counted(len(missing), 'vertex')}: {examples(missing)}; "
            "give them the label -1 to leave them unassigned (on the command line, pass --partial)"
        )
    if len(missing := graph.names[mentions == 0]):
        notes.append(f"Labels are missing for {counted(len(missing), 'vertex')}, left unassigned: {examples(missing)}.")
    labels, used = _numbered(labels)
    return Labels(labels, cluster_names[used], notes)


def _from_groups(graph: Graph, groups: Any, cluster_names: np.ndarray) -> Labels:
    sizes = np.fromiter(map(len, groups), np.int64, len(groups))
    return by_name(graph, chain.from_iterable(groups), np.repeat(cluster_names, sizes), partial=True)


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
        seen = distinct.tolist()
    else:
        items = values.tolist()
        try:
            first = {label: code for code, label in enumerate(dict.fromkeys(items))}
        except TypeError as error:
            raise ValueError(f"each vertex needs one label, such as a number or a text ({error})") from None
        seen, codes = list(first), np.fromiter(map(first.__getitem__, items), np.int64, len(items))
    seen = [tidy_label(label) for label in seen]
    names = sorted(dict.fromkeys(label for label in seen if label is not None), key=_natural_order)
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
        label = int(label) if is_integer_text(label) else label or None
    elif isinstance(label, numbers.Real) and not isinstance(label, numbers.Integral):
        if label == label and not float(label).is_integer():
            raise ValueError(f"labels must be whole numbers or names, got {label}")
        label = int(float(label)) if label == label else None
    elif type(label).__name__ in ("NAType", "NaTType"):  # pandas' own missing values
        return None
    return None if isinstance(label, numbers.Integral) and label == -1 else label


def _natural_order(label: Any) -> tuple[bool, Any]:
    return (False, label) if isinstance(label, numbers.Integral) else (True, str(label))
