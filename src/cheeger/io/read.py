"""`read_graph`: which format a file has, and who reads it."""

import os
import re
from collections.abc import Callable

from cheeger.graph.core import Graph
from cheeger.graph.edges import Edges
from cheeger.io.forks import fork_safe
from cheeger.io.formats.arrays import read_numpy
from cheeger.io.formats.dimacs import read_dimacs
from cheeger.io.formats.edge_list import read_table, read_transposed
from cheeger.io.formats.gml import read_gml
from cheeger.io.formats.matrix_market import read_matrix_market
from cheeger.io.formats.metis import read_metis
from cheeger.io.formats.neighbours import read_adjacency_lists, read_sif
from cheeger.io.formats.pajek import read_pajek
from cheeger.io.formats.parquet import read_parquet
from cheeger.io.formats.xml import read_xml
from cheeger.io.options import Choice, Key, Options
from cheeger.io.source import File, Source, load
from cheeger.io.table.workbook import EDGE_SHEETS, is_workbook, sheet_as_csv
from cheeger.io.weights import as_similarities, require_known_meaning
from cheeger.runtime.progress import announce

Reader = Callable[[Source, Options], Edges]

_TEXT_READERS: dict[str, Reader] = {
    "edges": read_table,
    "matrix": read_table,
    "transposed": read_transposed,
    "adjlist": read_adjacency_lists,
    "sif": read_sif,
    "mtx": read_matrix_market,
    "metis": read_metis,
    "dimacs": read_dimacs,
    "pajek": read_pajek,
    "gml": read_gml,
}
_BYTE_READERS: dict[str, Reader] = {"graphml": read_xml, "gexf": read_xml, "parquet": read_parquet, "npz": read_numpy}
_READERS = _TEXT_READERS | _BYTE_READERS
_ONE_KIND = ("metis", "dimacs", "pajek", "gml", "graphml", "gexf")  # Formats that tell their vertices apart.
_SUFFIXES = {
    "mtx": ".mtx .mm",
    "metis": ".graph .metis .mgraph .chaco",
    "dimacs": ".gr .col .clq .dimacs",
    "npz": ".npz .npy",
    **{name: f".{name}" for name in ("adjlist", "sif", "gml", "graphml", "gexf", "parquet")},
}
_SIGNATURES = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "npz": rb"\x93NUMPY|PK\x03\x04[\s\S]{26}\w+\.npy",
    "graphml": rb"\s*<(\?xml|!--|graphml|gexf)",
    "mtx": rb"(?i)\s*%+ *MatrixMarket",
    "pajek": rb"(?i)(\s*[%#].*)*+\s*\*(vertices|network|edges|arcs|links)\b",
    "dimacs": rb"(\s*c\b.*)*+\s*p +[a-z]+ +\d+ +\d+\s",
    "gml": rb"(\s*(#|Creator |Version ).*)*+\s*graph\s*\[",
}
_UNREAD = ".json .jsonl .dot .gv .gdf .lgl .h5ad .pkl .pickle .mat .rds .zip .tar .tgz"


def read_graph(
    path: File,
    *,
    format: str | None = None,
    source: Key = None,
    target: Key = None,
    weight: Choice = None,
    weights_are: str | None = None,
    bipartite: bool | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Graph:
    """Read a graph from a file. One that can be read in several ways is refused, with the option that settles it.

    Names are integers if all are plain integers, and otherwise text as written. Direction is dropped. Repeats of an
    unweighted edge count once. Weighted repeats add up, except that a file whose two directions agree wherever both
    are listed counts each edge once.

    Parameters
    ----------
    path : path, open file, or "-" for standard input
        It may be compressed with gzip, bzip2 or xz.
    format : str, optional
        "edges", "matrix", "transposed", "adjlist", "sif", "mtx", "metis", "dimacs", "pajek", "gml", "graphml", "gexf",
        "parquet" or "npz". By default the content decides, and then the extension.
    source, target : title, number from 1, or a list of them, optional
        The columns of an edge's two ends. Several columns name a vertex together.
    weight : title, number from 1, or False, optional
        The column or attribute of weights, or False to ignore them.
    weights_are : {"similarities", "distances", "evalues", "correlations"}, optional
        What the numbers mean. A distance d becomes 1/d, an E-value e becomes -log10(e), and negative correlations
        are left out.
    bipartite : bool, optional
        Whether the two ends, or a matrix's rows and columns, are two kinds of vertex.
    header : bool, optional
        Whether the first row holds titles.
    separator : str, optional
        One character, "tab" or "space".
    decimal : {".", ","}, optional
        The decimal mark.
    encoding : str
        That of a text file.
    sheet : str, optional
        The sheet of a workbook.

    Returns
    -------
    Graph
        Its `notes` say what was understood.

    Examples
    --------
    >>> import io
    >>> read_graph(io.StringIO("from,to\\nAda,Bo\\nBo,007\\n")).names.tolist()
    ['Ada', 'Bo', '007']
    """
    if format is not None and format not in _READERS:
        raise ValueError(f"format must be one of {', '.join(_READERS)}; got {format!r}")
    require_known_meaning(weights_are)
    options = Options(
        format=format,
        source=source,
        target=target,
        weight=weight,
        weights_are=weights_are,
        bipartite=bipartite,
        header=header,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
    )
    file = load(path)
    edges = _edges(file, options)
    file = file._replace(data=b"")  # The text can be larger than the graph.
    announce("Building the graph")
    with file.blamed():
        graph = Graph(edges)
    graph.file_name = os.path.basename(file.name)
    return graph


@fork_safe
def _edges(file: Source, options: Options) -> Edges:
    with file.blamed():
        if is_workbook(file):
            file, note = sheet_as_csv(file, options.sheet, EDGE_SHEETS)
            edges = _TEXT_READERS.get(options.format or "", read_table)(file, options._replace(separator=","))
            return as_similarities(edges._replace(notes=[note, *edges.notes]), options)
        format = _format_of(file, options.format)
        if options.bipartite and format in _ONE_KIND:
            raise ValueError(f"bipartite=True is for tables and matrices; {format} already tells its vertices apart")
        edges = _READERS[format](file.text(options.encoding) if format in _TEXT_READERS else file, options)
        return as_similarities(edges, options)


def _format_of(file: Source, given: str | None) -> str:
    start = file.data[:65536].removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"\n")
    found = next((name for name, signature in _SIGNATURES.items() if re.match(signature, start)), None)
    if found in ("parquet", "npz") and given in ("edges", "matrix", "transposed"):  # That says what it holds.
        return found
    if format := given or found:
        return format
    if start.startswith(b"version https://git-lfs"):
        raise ValueError("this is a Git LFS pointer, not the data; run git lfs pull")
    if file.suffix in _UNREAD.split() or re.match(rb'PK\x03\x04|\s*+\[?\s*+\{\s*"', start):
        raise ValueError("cheeger does not read this kind of file; unpack it, or save the edges as CSV or GraphML")
    return next((name for name, suffixes in _SUFFIXES.items() if file.suffix in suffixes.split()), "edges")
