"""Other libraries' graphs and tables. They are recognised by their classes' modules, so none of them is imported."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from cheeger.graph.columns import Choice, edge_columns
from cheeger.graph.edges import Edges, require_weights
from cheeger.graph.names import as_array, as_names
from cheeger.graph.numbering import Numbered, number_codes, number_integers, number_objects, number_texts
from cheeger.graph.wording import counted, quoted


def unwrap(obj: Any, names: Any, source: Choice, target: Choice, weight: Choice) -> tuple[Any, Any]:
    """Return (`Edges` or a matrix, the matrix's names)."""
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(obj).__mro__}
    if ("networkx", "Graph") in kinds:
        edges = _from_networkx(obj, weight)
    elif ("igraph", "Graph") in kinds:
        edges = _from_igraph(obj, weight)
    elif ("pandas", "DataFrame") in kinds:
        if source is None and _is_adjacency(obj):
            return obj[list(obj.index)].to_numpy(np.float64), obj.index if names is None else names
        edges = table_edges(list(obj.columns), [column for _, column in obj.items()], source, target, weight)
    elif kinds & {("polars", "DataFrame"), ("polars", "LazyFrame")}:
        frame = obj.lazy().collect()
        edges = table_edges(frame.columns, frame.get_columns(), source, target, weight)
    else:
        return obj, names
    if names is not None:
        raise ValueError(f"names are for a matrix; a {type(obj).__name__} names its own vertices")
    return edges, None


def unweighted(matrix: Any) -> Any:
    return (matrix if sp.issparse(matrix) else np.asarray(matrix)) != 0


def table_edges(titles: list[Any], columns: list[Any], source: Choice, target: Choice, weight: Choice) -> Edges:
    """Take the edges from pandas or Polars columns."""
    numeric = [np.asarray(column.head(100)).dtype.kind in "iuf" for column in columns]
    picked = edge_columns(titles, numeric, source, target, weight)
    for position in picked[:3]:
        if position is not None and (missing := _missing(columns[position])).any():
            where = f"row {missing.argmax()} (counting from 0)"
            raise ValueError(f"{where} has no value, or NaN, in column {quoted(titles[position])}; fill it or drop it")
    sources, targets, names = _number(columns[picked.source], columns[picked.target])
    weights = None
    if picked.weight is not None:
        weights = _weights(columns[picked.weight], _edge_namer(sources, targets, names))
    return Edges(sources, targets, weights, names, picked.notes)


def _is_adjacency(frame: Any) -> bool:
    """Whether rows and columns have the same names. Three edges in columns 0, 1, 2 have too, but are not symmetric."""
    if len(frame) != len(frame.columns) or set(frame.index) != set(frame.columns):
        return False
    return len(frame) > 3 or list(frame.columns) != list(range(len(frame))) or frame.equals(frame.T)


def _missing(column: Any) -> np.ndarray:
    if hasattr(column, "isna"):
        return column.isna().to_numpy()
    return (column.fill_nan(None) if column.dtype.is_float() else column).is_null().to_numpy()


def _number(*columns: Any) -> Numbered:
    kinds = {type(column.dtype).__name__ for column in columns}
    if kinds <= {"String", "Categorical", "Enum"}:  # Polars
        sources, targets, names = number_texts(*(column.cast(str) for column in columns))
        return sources, targets, names.to_numpy()
    if all(hasattr(column, "iloc") and len(column) and isinstance(column.iloc[0], str) for column in columns):
        codes, names = sys.modules["pandas"].concat(columns).factorize()
        return number_codes(codes[: len(columns[0])], codes[len(columns[0]) :], np.asarray(names, object))
    ends = [_whole(as_array(column)) for column in columns]
    if all(end.dtype.kind in "iu" and end.max(initial=0) < 2**63 for end in ends):
        return number_integers(*(end.astype(np.int64, copy=False) for end in ends))
    if sum(end.dtype.kind in "iu" for end in ends) == 1 and set(map(str, ends[0])) & set(map(str, ends[1])):
        raise ValueError("one end's column holds numbers and the other the same names as text; give both one type")
    return number_objects(ends[0].tolist(), ends[1].tolist())


def _whole(names: np.ndarray) -> np.ndarray:
    """Undo the conversion to floats that integer names suffer in an array with their weights."""
    if names.dtype.kind == "O" and set(map(type, names)) == {float}:
        values = names.astype(np.float64)
        if ((np.abs(values) < 2**53) & (values == np.floor(values))).all():
            return values.astype(np.int64)
    return names


def _edge_namer(sources: np.ndarray, targets: np.ndarray, names: np.ndarray) -> Callable[[int], str]:
    return lambda edge: f"edge ({quoted(names[sources[edge]])}, {quoted(names[targets[edge]])})"


def _weights(values: Any, place: Callable[[int], str]) -> np.ndarray:
    try:
        return require_weights(np.array(values).astype(np.float64, copy=False), place)
    except (TypeError, ValueError):
        for edge, value in enumerate(values):
            try:
                float(value)
            except (TypeError, ValueError):
                raise ValueError(f"{place(edge)}: the weight {quoted(value)} is not a number") from None
        raise


def _from_networkx(graph: Any, weight: Choice) -> Edges:
    position = {name: index for index, name in enumerate(graph)}.__getitem__
    attribute = "weight" if weight is None or isinstance(weight, bool) else weight
    sources, targets, values = list(zip(*graph.edges(data=attribute), strict=True)) or ((), (), ())
    ends = np.array([np.fromiter(map(position, end), np.int64, len(end)) for end in (sources, targets)])
    return _from_library(ends, values, as_names(graph), weight, graph.is_directed(), graph.is_multigraph(), [])


def _from_igraph(graph: Any, weight: Choice) -> Edges:
    names, notes = np.arange(graph.vcount()), []
    if "name" in graph.vs.attributes():
        if len(set(given := graph.vs["name"])) == len(names):
            names = as_names(given)
        else:
            notes.append("Vertices are numbered, because their names repeat.")
    attribute = "weight" if weight is None or isinstance(weight, bool) else weight
    values = graph.es[attribute] if attribute in graph.es.attributes() else [None] * graph.ecount()
    ends = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2).T
    return _from_library(ends, values, names, weight, graph.is_directed(), graph.has_multiple(), notes)


def _from_library(
    ends: np.ndarray, values: Any, names: np.ndarray, weight: Choice, directed: bool, parallel: bool, notes: list[str]
) -> Edges:
    """As in both libraries, an edge without a weight has weight 1 and parallel edges add up."""
    sources, targets = ends if directed else (ends.min(axis=0), ends.max(axis=0))
    absent = sum(value is None for value in values)
    if isinstance(weight, str) and absent == len(values) > 0 and weight != "weight":
        raise ValueError(f"no edge has the attribute {quoted(weight)}")
    if weight is False or absent == len(values):
        weights = np.ones(len(values)) if parallel and weight is not False else None
    else:
        weights = _weights([1 if value is None else value for value in values], _edge_namer(sources, targets, names))
        notes += [f"Gave weight 1 to {counted(absent, 'edge')} without a weight."] * bool(absent)
    return Edges(sources, targets, weights, names, notes + ["Dropped the direction of the edges."] * directed)
