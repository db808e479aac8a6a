"""A graph with its clusters, as GEXF for Gephi or as GraphML for Cytoscape and others."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp

from cheeger import __version__
from cheeger.clustering.hierarchy import Hierarchy
from cheeger.clustering.result import Clustering
from cheeger.graph.core import Graph, as_graph
from cheeger.graph.wording import quoted
from cheeger.io.atomic import replacing
from cheeger.io.forks import fork_safe
from cheeger.io.labels import label_table
from cheeger.io.suffixes import GRAPHS, require_format
from cheeger.io.tables import opened

_ROWS_AT_ONCE = 1 << 17
# XML cannot hold these, even as references.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# A parser would turn a literal tab or line break in an attribute into a space.
_REFERENCES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}


class _Dialect(NamedTuple):
    """The text of a format. `{}` stands for a value, and `$title` and `$type` for those of an attribute."""

    head: str
    declaration: str
    before_nodes: str
    node: tuple[str, str]  # What stands before and after its attributes. Each `{}` is its name.
    attribute: str
    before_edges: str
    edge: str  # Its number, source, target and weight.
    tail: str


_XML = '<?xml version="1.0" encoding="UTF-8"?>\n'
_DIALECTS = {
    ".gexf": _Dialect(
        head=f'{_XML}<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
        f"<meta><creator>cheeger {__version__}</creator></meta>\n"
        '<graph defaultedgetype="undirected" mode="static">\n<attributes class="node" mode="static">\n',
        declaration='<attribute id="$title" title="$title" type="$type"/>\n',
        before_nodes="</attributes>\n<nodes>\n",
        node=('<node id="{}" label="{}"><attvalues>', "</attvalues></node>\n"),
        attribute='<attvalue for="$title" value="{}"/>',
        before_edges="</nodes>\n<edges>\n",
        edge='<edge id="{}" source="{}" target="{}" weight="{}"/>\n',
        tail="</edges>\n</graph>\n</gexf>\n",
    ),
    # Cytoscape and igraph show a node's `name`, and Gephi its `label`.
    ".graphml": _Dialect(
        head=f'{_XML}<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        '<key id="name" for="node" attr.name="name" attr.type="string"/>\n'
        '<key id="label" for="node" attr.name="label" attr.type="string"/>\n'
        '<key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n',
        declaration='<key id="$title" for="node" attr.name="$title" attr.type="$type"/>\n',
        before_nodes='<graph edgedefault="undirected">\n',
        node=('<node id="{}"><data key="name">{}</data><data key="label">{}</data>', "</node>\n"),
        attribute='<data key="$title">{}</data>',
        before_edges="",
        edge='<edge id="e{}" source="{}" target="{}"><data key="weight">{}</data></edge>\n',
        tail="</graph>\n</graphml>\n",
    ),
}


def write_graph(source: Any, path: str | os.PathLike[str]) -> None:
    """Write a graph with its clusters, for Gephi, Cytoscape, NetworkX or igraph. The file appears whole or not at all.

    A node's id and label are its name. A character that XML cannot hold is spelt out, as in `\\x07`.

    Parameters
    ----------
    source : Clustering, Hierarchy, or anything that `Graph` accepts
        A clustering gives each node its `cluster`, which is -1 if it is unassigned; with certificates its `verdict`,
        `in_weakest_cut` and `in_splitting_cut`; and with a threshold its `status`. A hierarchy gives `level_0` and on.
    path : path
        It ends in .gexf or .graphml, and then perhaps .gz.

    Examples
    --------
    >>> import cheeger, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_graph(cheeger.partition([[0, 2], [2, 0]]), f"{folder}/pair.gexf")
    ...     cheeger.read_graph(f"{folder}/pair.gexf").degrees.tolist()
    [2.0, 2.0]
    """
    if isinstance(source, Clustering):
        write_network(source.graph, _attributes(source), path)
    elif isinstance(source, Hierarchy):
        write_network(source.graph, source.columns(), path)
    else:
        write_network(as_graph(source), {}, path)


def _attributes(result: Clustering) -> dict[str, np.ndarray]:
    wanted = ("verdict", "in_weakest_cut", "in_splitting_cut")
    columns = label_table(result) | {name: values for name, values in result.columns().items() if name in wanted}
    if result.threshold is not None:
        columns["status"] = np.array([*result.status.tolist(), None], object)[result.labels]
    return columns


def write_network(graph: Graph, columns: Mapping[str, np.ndarray], path: str | os.PathLike[str]) -> None:
    """Write `graph` with an attribute for each column of a table of its vertices, but `vertex`. None is left out."""
    dialect = _DIALECTS[require_format(path, GRAPHS, or_none=False)]
    names = _writable(graph.names, missing=str(None))
    if names.dtype == object and len(set(names.tolist())) < graph.n:
        twice = Counter(names.tolist()).most_common(1)[0][0]
        raise ValueError(f"two vertices would both be written as {quoted(twice)}; rename one of them")
    attributes = {title: _writable(values) for title, values in columns.items() if title != "vertex"}
    with replacing(path) as draft:
        _write(dialect, names, attributes, sp.triu(graph.to_scipy(), format="coo"), draft)


def _writable(values: np.ndarray, missing: str | None = None) -> np.ndarray:
    """Return numbers as they are, None as `missing`, and anything else as text that XML can hold."""
    if values.dtype.kind in "biuf":
        return values
    texts = [missing if value is None else str(value) for value in values.tolist()]
    if _FORBIDDEN.search("".join(filter(None, texts))):
        texts = [text and _FORBIDDEN.sub(lambda found: ascii(found[0])[1:-1], text) for text in texts]
    return np.array(texts, object)


@fork_safe
def _write(
    dialect: _Dialect, names: np.ndarray, attributes: dict[str, np.ndarray], edges: sp.coo_array, path: Path
) -> None:
    with opened(path) as stream:
        for text in _document(dialect, names, attributes, edges):
            stream.write(text.encode())


def _document(
    dialect: _Dialect, names: np.ndarray, attributes: dict[str, np.ndarray], edges: sp.coo_array
) -> Iterator[str]:
    yield dialect.head
    for title, values in attributes.items():
        kind = {"b": "boolean", "i": "long", "u": "long", "f": "double"}.get(values.dtype.kind, "string")
        yield dialect.declaration.replace("$title", title).replace("$type", kind)
    yield dialect.before_nodes
    ids = _escaped(names)
    nodes = pl.DataFrame({"id": ids} | {title: _escaped(values) for title, values in attributes.items()})
    opening, closing = dialect.node
    given = (pl.format(dialect.attribute.replace("$title", title), title) for title in attributes)
    node = pl.format(opening, *["id"] * opening.count("{}")), *given, pl.lit(closing)
    for rows in nodes.iter_slices(_ROWS_AT_ONCE):
        yield rows.select(pl.concat_str(node, ignore_nulls=True).str.join()).item()
    yield dialect.before_edges
    listed = pl.DataFrame({"source": edges.row, "target": edges.col, "weight": edges.data}).with_row_index("number")
    for rows in listed.iter_slices(_ROWS_AT_ONCE):
        named = rows.with_columns(source=ids.gather(rows["source"]), target=ids.gather(rows["target"]))
        yield named.select(pl.format(dialect.edge, *named.columns).str.join()).item()
    yield dialect.tail


def _escaped(values: np.ndarray) -> pl.Series:
    if values.dtype != object:
        return pl.Series(values)
    return pl.Series(values.tolist(), dtype=pl.String).str.replace_many(_REFERENCES)
