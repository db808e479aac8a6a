"""`read_graph`: which format a file has, and who reads it."""

import re
from collections.abc import Callable
from functools import partial

from cheeger.graph.columns import Choice
from cheeger.graph.core import Graph
from cheeger.graph.edges import Edges
from cheeger.io.adjacency import read_matrix
from cheeger.io.binary import is_workbook, read_numpy, read_parquet, sheet_as_csv
from cheeger.io.edge_list import read_edge_list
from cheeger.io.forks import fork_safe
from cheeger.io.markup import read_gml, read_xml
from cheeger.io.numbered import read_dimacs, read_matrix_market, read_metis
from cheeger.io.pajek import read_neighbour_lists, read_pajek
from cheeger.io.source import File, Options, Source, load
from cheeger.runtime.progress import announce

Reader = Callable[[Source, Options], Edges]

_TEXT_READERS: dict[str, Reader] = {
    "edges": read_edge_list,
    "matrix": read_matrix,
    "adjlist": read_neighbour_lists,
    "mtx": read_matrix_market,
    "metis": read_metis,
    "dimacs": read_dimacs,
    "pajek": read_pajek,
    "gml": read_gml,
}
_BYTE_READERS: dict[str, Reader] = {"graphml": read_xml, "gexf": read_xml, "parquet": read_parquet, "npz": read_numpy}
_READERS = _TEXT_READERS | _BYTE_READERS
_read_table = partial(read_edge_list, matrix_too=True)
_SUFFIXES = {
    ".mtx": "mtx", ".mm": "mtx", ".graph": "metis", ".metis": "metis", ".mgraph": "metis", ".chaco": "metis",
    ".gr": "dimacs", ".col": "dimacs", ".clq": "dimacs", ".dimacs": "dimacs", ".net": "pajek", ".paj": "pajek",
    ".gml": "gml", ".graphml": "graphml", ".gexf": "gexf", ".adjlist": "adjlist", ".parquet": "parquet",
    ".npz": "npz", ".npy": "npz",
}  # fmt: skip
_SIGNATURES = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "npz": rb"\x93NUMPY|PK\x03\x04[\s\S]{26}\w+\.npy",
    "graphml": rb"\s*<(\?xml|!--|graphml|gexf)",
    "mtx": rb"(?i)\s*%+ *MatrixMarket",
    "pajek": rb"(?i)(\s*%.*)*+\s*\*(vertices|network)\b",
    "dimacs": rb"(\s*c\b.*)*+\s*p +[a-z]+ +\d+ +\d+\s",
    "gml": rb"(\s*(#|Creator |Version ).*)*+\s*graph\s*\[",
}
_UNREAD = (
    ".json",
    ".jsonl",
    ".dot",
    ".gv",
    ".gdf",
    ".lgl",
    ".h5ad",
    ".pkl",
    ".pickle",
    ".mat",
    ".rds",
    ".zip",
    ".tar",
    ".tgz",
)


def read_graph(
    path: File,
    *,
    format: str | None = None,
    source: Choice = None,
    target: Choice = None,
    weight: Choice = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Graph:
    """Read a graph from a path, an open file, or "-" for standard input. `Graph.notes` says what was understood.

    The format is found from the content and the extension: an edge list or adjacency matrix as text or in a workbook,
    Matrix Market, METIS, DIMACS, Pajek, GML, GraphML, GEXF, Parquet or .npz, perhaps compressed. Names are integers if
    all are plain integers, and otherwise text as written.

    Direction is dropped. Repeats of an unweighted edge count once. Weighted repeats add up, except that a file whose
    two directions agree wherever both are listed counts each edge once.

    The options are for a file that is ambiguous, whose `ValueError` names the one to pass. `source`, `target` and
    `weight` are columns, by title or by number from 1; `weight=False` ignores weights.

    >>> import io
    >>> read_graph(io.StringIO("from,to\\nAda,Bo\\nBo,007\\n")).names.tolist()
    ['Ada', 'Bo', '007']
    """
    if format is not None and format not in _READERS:
        raise ValueError(f"format must be one of {', '.join(_READERS)}; got {format!r}")
    file = load(path)
    edges = _edges(file, format, Options(source, target, weight, header, separator, decimal, encoding, sheet))
    file = file._replace(data=b"")  # The text can be larger than the graph.
    announce("Building the graph")
    with file.blamed():
        return Graph(edges)


@fork_safe
def _edges(file: Source, format: str | None, options: Options) -> Edges:
    with file.blamed():
        if is_workbook(file):
            file, options = sheet_as_csv(file, options.sheet), options._replace(separator=",", encoding="utf-8")
            read = _TEXT_READERS.get(format or "", _read_table)
        else:
            format = format or _format_of(file)
            read = _READERS.get(format or "", _read_table)
        return read(file if read in _BYTE_READERS.values() else file.text(options.encoding), options)


def _format_of(file: Source) -> str | None:
    start = file.data[:65536].removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"\n")
    if found := next((name for name, signature in _SIGNATURES.items() if re.match(signature, start)), None):
        return found
    if start.startswith(b"version https://git-lfs"):
        raise ValueError("this is a Git LFS pointer, not the data; run git lfs pull")
    if file.suffix in _UNREAD or re.match(rb'PK\x03\x04|\s*+\[?\s*+\{\s*"', start):
        raise ValueError("cheeger does not read this kind of file; unpack it, or save the edges as CSV or GraphML")
    return _SUFFIXES.get(file.suffix)
