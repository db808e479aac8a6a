"""Join the template, the scripts and the data into one file."""

import html
import os
from importlib.resources import files
from string import Template

from cheeger import __version__
from cheeger.clustering.hierarchy import Hierarchy
from cheeger.clustering.result import Clustering
from cheeger.clustering.summary import cluster_table, is_weighted
from cheeger.graph.wording import counted
from cheeger.io.atomic import replacing
from cheeger.report.clusters import cluster_data
from cheeger.report.findings import TONES, opening
from cheeger.report.levels import candidate_rows, tree_rows
from cheeger.report.lists import name_order
from cheeger.report.packing import script_element, texts_of
from cheeger.runtime.progress import announce

# They share one scope, and the last starts the page.
_SCRIPTS = "elements data state lists layout discs search table details drawing map chart hierarchy main"
_STYLES = "theme page lists pictures screens"
_MOST_EDGES = 1_000_000  # For each sort of list, in all clusters of all levels.
_ROWS_WITHOUT_SCRIPT = 50


def write_report(result: Clustering | Hierarchy, path: str | os.PathLike[str], *, title: str | None = None) -> None:
    """Write one HTML page that loads nothing: the verdicts, each cluster with its cut, and a search for any vertex.

    Parameters
    ----------
    result : Clustering or Hierarchy
        Every level of a hierarchy is certified, as by `result.at(i)`.
    path : path
        An existing file is replaced only on success.
    title : str, optional
        What the page calls its input. By default, the name of the file that the graph was read from.

    Examples
    --------
    >>> import tempfile, cheeger
    >>> result = cheeger.partition([[0, 1], [1, 0]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(result, f"{folder}/report.html", title="Two friends")
    """
    if isinstance(result, Hierarchy):
        levels = [result.at(i) for i in range(len(result))]
        first, rows = result.default, tree_rows(result, levels)
        openings = [opening(level, _place_in(result, i), result.notes) for i, level in enumerate(levels)]
    elif isinstance(result, Clustering):
        levels, first, rows, openings = [result], 0, candidate_rows(result), [opening(result)]
    else:
        raise TypeError(f"write_report needs a Clustering or a Hierarchy, got {type(result).__name__}")

    announce("Writing the report")
    graph, order = result.graph, name_order(result.graph.names)
    shared = {
        "names": texts_of(graph.names[order]),
        "degrees": graph.degrees[order],
        "weighted": is_weighted(graph),
        "tones": TONES,
        "levelCount": len(levels),
        "firstLevel": first,
        "levelRows": rows,
    }
    data = [script_element("graph-data", shared)]
    for i, level in enumerate(levels):  # The page unpacks a level only when it is shown.
        data.append(script_element(f"level-data-{i}", cluster_data(level, order, _MOST_EDGES // len(levels))))
    page = Template(_asset("page.html")).substitute(
        title=html.escape(title or graph.file_name or "Unnamed graph"),
        facts=html.escape(f"{counted(graph.n, 'vertex')} · {counted(graph.m, 'edge')} · {levels[first].method}"),
        openings="".join(f"<div{' inert' * (i != first)}>{text}</div>" for i, text in enumerate(openings)),
        static_table=cluster_table(levels[first], _ROWS_WITHOUT_SCRIPT).to_html(),
        version=__version__,
        style="\n".join(_asset(f"{name}.css") for name in _STYLES.split()),
        data="\n".join(data),
        script="\n".join(_asset(f"{name}.js") for name in _SCRIPTS.split()),
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")  # A title may hold a lone surrogate.


def _place_in(tree: Hierarchy, i: int) -> str:
    default = "the default" if i == tree.default else f"the default is level {tree.default}"
    return f"Level {i} of a hierarchy with {counted(len(tree), 'level')} ({default})"


def _asset(name: str) -> str:
    return files("cheeger.report").joinpath("assets").joinpath(name).read_text("utf-8")
