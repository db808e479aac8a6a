"""Results as JSON documents. docs/results.md defines the format; every version ever written must stay readable."""

import hashlib
import json
import math
import os
import re
from collections import Counter
from collections.abc import Mapping
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from cheeger import __version__
from cheeger.clustering.result import Clustering
from cheeger.cuts.bracket import Brackets
from cheeger.cuts.branches import Splits
from cheeger.graph.core import Graph, as_graph
from cheeger.graph.isolated import with_isolated
from cheeger.graph.names import NameIndex, as_array, is_integer_text
from cheeger.io.atomic import replacing
from cheeger.io.suffixes import require_format
from cheeger.runtime.arguments import effort_level, fraction

FORMAT = "cheeger-clustering"
VERSION = 2

Document = dict[str, Any]
Source = Mapping[str, Any] | str | os.PathLike[str]

_SEALED = (
    *("graph", "method", "threshold", "keep_degrees", "failure_probability", "notes", "details"),
    *("clusters", "vertices", "labels", "outside_cores"),
)
_SEALED_SINCE_2 = ("min_side", "effort")
_EXACT_INTEGERS = 2**53  # Many JSON readers round larger ones.


def to_document(result: Clustering) -> Document:
    """Return all of `result` but the graph itself, in values that strict JSON can hold."""
    names, identity = _written_names(result.graph.names), _identity(result.graph)
    splitting = result.verdicts == "splits"

    def names_by_cluster(side: np.ndarray) -> list[list[Any]]:
        vertices = np.flatnonzero(side)
        listed = names[vertices[np.argsort(result.labels[vertices], kind="stable")]].tolist()
        ends = np.bincount(result.labels[vertices], minlength=result.k).cumsum().tolist()
        return [listed[start:stop] for start, stop in pairwise([0, *ends])]

    def nullable(values: np.ndarray) -> list[float | None]:
        return [None if math.isnan(value) else value for value in values.tolist()]

    columns = {
        "name": _written_names(result.cluster_names).tolist(),
        "size": result.sizes.tolist(),
        "outside": result.outside.tolist(),
        "inside_lower": nullable(result.inside_lower),
        "inside_upper": result.inside_upper.tolist(),
        "exact": result.exact.tolist(),
        "weakest_link": nullable(result.weakest_link),
        "status": [None] * result.k if result.threshold is None else result.status.tolist(),
        "weakest_cut": names_by_cluster(result.brackets.side),
        "by_flow": result.brackets.by_flow.tolist(),
        "verdict": result.verdicts.tolist(),
        "splitting_cut": names_by_cluster(result.splitting_side),
        "splitting_conductance": nullable(np.where(splitting, result.splits.conductance, np.nan)),
        "weakest_within_sides": nullable(np.where(splitting, np.asarray(result.splits.within), np.nan)),
    }
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"cheeger {__version__}",
        "graph": dict(identity.description),
        "method": result.method,
        "threshold": _plain(result.threshold),
        "keep_degrees": bool(result.keep_degrees),
        "min_side": float(result.min_side),
        "effort": float(result.effort),
        "failure_probability": float(result.failure_probability),
        "notes": list(result.notes),
        "details": _plain(result.details),
        "clusters": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
        "vertices": names.tolist(),
        "labels": result.labels.tolist(),
        "outside_cores": names[(result.labels >= 0) & ~result.cores].tolist(),
    }
    return document | {"checksum": checksum(document)}


def save_result(result: Clustering, path: str | os.PathLike[str]) -> None:
    """Write `result` as JSON, for `load_result` and `verify`. An existing file is replaced only on success."""
    require_format(path, [".json"])
    fields = (f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in to_document(result).items())
    with replacing(path) as draft:
        draft.write_text("{\n" + ",\n".join(fields) + "\n}\n", encoding="utf-8")


def load_result(path: Source, graph: Any) -> Clustering:
    """Return the `Clustering` saved at `path`, in the vertex order of `graph`. Its figures are read, not re-proved.

    Raises `ValueError` if the result belongs to another graph, or was edited after it was saved.
    """
    document, graph = read_document(path), as_graph(graph)
    try:
        result = restore(document, completed_graph(document, graph))
        if document.get("checksum") != checksum(document):
            raise ValueError("the result was edited after it was saved; compute it again")
    except ValueError as error:
        raise ValueError(f"{_place(path)}: {error}") from None
    return result


def read_document(source: Source) -> Mapping[str, Any]:
    """Return the document at a path, or the one given, if it is of a format and version that we know."""
    try:
        document = source if isinstance(source, Mapping) else json.loads(Path(source).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{_place(source)} is not a saved result: it is not complete JSON ({error})") from None
    if not isinstance(document, Mapping) or document.get("format") != FORMAT:
        raise ValueError(f'{_place(source)} is not a saved result: it lacks "format": "{FORMAT}"')
    if (version := document.get("version")) not in range(1, VERSION + 1):
        problem = f"has format version {version!r}, and we read 1 to {VERSION}"
        raise ValueError(f"{_place(source)} {problem}; upgrade cheeger")
    return document


def checksum(document: Mapping[str, Any]) -> str:
    """Hash what a document says, whatever its layout. This shows edits; it is no signature."""
    sealed = _SEALED if document.get("version") == 1 else _SEALED + _SEALED_SINCE_2
    text = json.dumps([document.get(key) for key in sealed], sort_keys=True, separators=(",", ":"))
    # Other programs write 1.0 as 1.
    return hashlib.sha256(re.sub(r"\.0(?=[,\]}])", "", text).encode()).hexdigest()


def completed_graph(document: Mapping[str, Any], graph: Graph) -> Graph:
    """Return `graph` with the isolated vertices that the saved labels added to it. `restore` judges the outcome."""
    details, names = document.get("details"), document.get("vertices")
    count = details.get("added_vertices") if isinstance(details, Mapping) else None
    if type(count) is not int or not isinstance(names, list) or not 0 < count <= len(names):
        return graph
    known = set(map(str, graph.names.tolist()))
    added = {str(name): name for name in names[-count:] if isinstance(name, str | int) and str(name) not in known}
    return with_isolated(graph, as_array(added.values())) if added else graph


def restore(document: Mapping[str, Any], graph: Graph) -> Clustering:
    """Return the claims of `document`, or raise `ValueError` if it is malformed or about another graph."""
    identity = _identity(graph)
    identity.require_same(_field(document, "graph", dict))
    clusters = _field(document, "clusters", list)

    def column(key: str, *kinds: type) -> list[Any]:
        return [_field(cluster, key, *kinds) for cluster in clusters]

    def mask(names: list[Any], key: str) -> np.ndarray:
        return np.bincount(identity.positions(names, key), minlength=graph.n) > 0

    vertices, saved = (
        identity.positions(_field(document, "vertices", list), "vertices"),
        _field(document, "labels", list),
    )
    if not len(vertices) == len(saved) == graph.n:
        raise ValueError(f'"vertices" and "labels" must have {graph.n:,} entries each')
    if set(map(type, saved)) != {int} or set(saved) - {-1} != set(range(len(clusters))):
        raise ValueError(f'"labels" must be -1 or number the {len(clusters):,} clusters from 0, leaving none empty')
    labels = np.empty(graph.n, np.int32)
    labels[vertices] = saved

    def sides(key: str) -> np.ndarray:
        cuts = column(key, list)
        cut = identity.positions(list(chain.from_iterable(cuts)), key)
        if (labels[cut] != np.repeat(np.arange(len(cuts)), list(map(len, cuts)))).any():
            raise ValueError(f'a "{key}" holds a vertex from outside its cluster')
        side = np.zeros(graph.n, bool)
        side[cut] = True
        return side

    lower = np.array(column("inside_lower", float, type(None)), float)
    upper, outside = (np.array(column(key, float), float) for key in ("inside_upper", "outside"))
    exact, failure = np.array(column("exact", bool), bool), _field(document, "failure_probability", float)
    brackets = Brackets(lower, upper, sides("weakest_cut"), exact, np.zeros(len(clusters), bool), failure)
    min_side = effort = 0.0
    if document["version"] > 1:
        conductance, within = (
            np.array(column(key, float, type(None)), float) for key in ("splitting_conductance", "weakest_within_sides")
        )
        splits = Splits(sides("splitting_cut"), np.nan_to_num(conductance, nan=np.inf), within)
        brackets = brackets._replace(by_flow=np.array(column("by_flow", bool), bool), splits=splits)
        min_side = fraction(_field(document, "min_side", float), '"min_side"', 0.5, allow_zero=True)
        effort = effort_level(_field(document, "effort", float))
    return Clustering(
        graph,
        labels,
        outside,
        _written_names(np.array(column("name", str, int), object)),
        (labels >= 0) & ~mask(_field(document, "outside_cores", list), "outside_cores"),
        brackets,
        method=_field(document, "method", str),
        threshold=_field(document, "threshold", float, type(None)),
        keep_degrees=_field(document, "keep_degrees", bool),
        min_side=min_side,
        effort=effort,
        notes=tuple(map(str, _field(document, "notes", list))),
        details=_field(document, "details", dict),
    )


def saved_order(document: Mapping[str, Any], graph: Graph) -> np.ndarray:
    """Return the graph's vertices in the order that they had when a well-formed `document` was saved."""
    return _identity(graph).positions(document["vertices"], "vertices")


def _field(record: Any, key: str, *kinds: type) -> Any:
    value = record.get(key, ...) if isinstance(record, dict | Mapping) else ...
    if float in kinds and type(value) is int and abs(value) < _EXACT_INTEGERS:
        value = float(value)
    if type(value) not in kinds or (type(value) is float and not math.isfinite(value)):
        raise ValueError(f'"{key}" is missing' if value is ... else f'"{key}" cannot be {value!r:.40}')
    return value


def _place(source: Source) -> str:
    return "the document" if isinstance(source, Mapping) else os.fspath(source)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)


def _written_names(names: np.ndarray) -> np.ndarray:
    """Return integers if all names are integers that JSON keeps, and otherwise each name's text."""
    integers = names.dtype.kind in "iu" or all(type(name) is int for name in names)
    if integers and ((names > -_EXACT_INTEGERS) & (names < _EXACT_INTEGERS)).all():
        return names.astype(np.int64)
    return np.array(list(map(str, names.tolist())), object)


def _repeated(texts: list[str]) -> str:
    return Counter(texts).most_common(1)[0][0]


class _Identity(NamedTuple):
    """What makes a graph the same graph, in any order of its vertices and edges."""

    description: dict[str, Any]
    weight_tolerance: float
    names: NameIndex  # Of the names as they are written: all integers, or all text.
    integers: bool

    def positions(self, names: list[Any], key: str) -> np.ndarray:
        if self.integers and set(map(type, names)) != {int}:  # "7" is vertex 7 too.
            names = [int(text) if is_integer_text(text) else text for text in map(str, names)]
        positions = self.names.exact_positions(names if self.integers else map(str, names))
        if (positions < 0).any():
            raise ValueError(
                f'"{key}" names {str(names[positions.argmin()])!r:.40}, which is not a vertex of the graph'
            )
        if np.bincount(positions).max(initial=0) > 1:
            raise ValueError(f'"{key}" names {_repeated(list(map(str, names)))!r:.40} twice')
        return positions

    def require_same(self, saved: dict[str, Any]) -> None:
        ours = self.description
        n, m = _field(saved, "vertices", int), _field(saved, "edges", int)
        if (n, m) != (ours["vertices"], ours["edges"]):
            difference = f"{n:,} vertices and {m:,} edges; this one has {ours['vertices']:,} and {ours['edges']:,}"
        elif _field(saved, "fingerprint", str) != ours["fingerprint"]:
            difference = "other vertex names or other edges"
        elif abs(_field(saved, "weight_fingerprint", float) - ours["weight_fingerprint"]) > self.weight_tolerance:
            difference = "the same edges but other weights"
        else:
            return
        raise ValueError(f"the result is for another graph, with {difference}")


def _sorted_texts(texts: list[str]) -> tuple[np.ndarray, np.ndarray, bytes]:
    """Return the order of the names as text, and in that order their lengths and their bytes."""
    if len(set(texts)) < len(texts):
        raise ValueError(f"two vertices would both be saved as {_repeated(texts)!r}; rename one of them")
    order = sorted(range(len(texts)), key=texts.__getitem__)
    encoded = [texts[vertex].encode() for vertex in order]
    return np.array(order), np.array(list(map(len, encoded))), b"".join(encoded)


def _sorted_integers(names: np.ndarray) -> tuple[np.ndarray, np.ndarray, bytes]:
    """`_sorted_texts` without a Python object for each name."""
    texts = names.astype(f"S{max(len(str(names.min())), len(str(names.max())))}")
    order = np.argsort(texts, kind="stable")
    texts = texts[order]
    return order, np.char.str_len(texts), texts.tobytes().replace(b"\0", b"")


def _identity(graph: Graph) -> _Identity:
    def build() -> _Identity:
        names = _written_names(graph.names)
        integers = names.dtype != object
        order, lengths, text = _sorted_integers(names) if integers else _sorted_texts(names.tolist())
        edges = sp.triu(graph.to_scipy()[order][:, order], format="csr")
        edges.sort_indices()
        digest = hashlib.sha256()
        for numbers in ([graph.n], lengths, np.diff(edges.indptr), edges.indices):
            digest.update(np.asarray(numbers).astype("<u4").tobytes())
        digest.update(text)
        # Adding repeated rows in another order changes a weight's last bit, so weights cannot go into the hash.
        logarithms = np.log(edges.data)
        description = {"vertices": graph.n, "edges": graph.m, "fingerprint": digest.hexdigest()}
        description["weight_fingerprint"] = float((logarithms * np.sin(np.arange(1, edges.nnz + 1))).sum())
        tolerance = 1e-12 + 1e-14 * float((1 + np.abs(logarithms)).sum())
        return _Identity(description, tolerance, NameIndex(graph.n, names if graph.named else None), integers)

    return graph.derived("identity", build)
