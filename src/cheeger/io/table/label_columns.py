"""Which columns of a table hold the vertices and their clusters."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cheeger.io.options import Options
from cheeger.io.table import titles
from cheeger.io.table.base import KEY_JOINER, Column, Kind, Table, as_choice

CountKnown = Callable[[Sequence[str]], int]  # How many of these names are vertices of the graph.


class LabelColumns(NamedTuple):
    vertex: tuple[Column, ...]
    cluster: Column
    by_order: bool = False  # Whether only their order said which is which.

    @property
    def note(self) -> str:
        return f"Labels are the column {self.cluster}, for the vertices in column {as_choice(self.vertex)}."


def label_columns(table: Table, options: Options, known: CountKnown | None = None) -> LabelColumns:
    vertex = table.chosen(options.vertex, "vertex")
    clusters = list(table.chosen(options.cluster, "cluster"))
    free = [column for column in table.columns if column not in vertex and not column.is_index]
    clusters = clusters or [column for column in free if titles.names_clusters(column.title)]
    clusters = clusters or [column for column in free if titles.plain(column.title) in ("label", "labels", "target")]
    vertex = vertex or _vertex(table, [column for column in table.columns if column not in clusters], known)
    if not vertex and len(free) == 2:
        others = [column for column in free if column not in clusters]
        if len(others) == 2 or (not others and options.cluster is None):
            return LabelColumns((free[0],), free[1], by_order=True)
        vertex = (others[0],)
    clusters = clusters or [column for column in free if column not in vertex]
    if vertex and len(clusters) == 1:
        return LabelColumns(vertex, clusters[0])
    if not clusters:
        raise ValueError("the table has only a column of vertices; add their clusters beside them")
    if vertex:
        remedy = " or ".join(f"cluster={as_choice([column])}" for column in clusters[:6])
        raise table.question("several columns could hold the clusters", remedy)
    first = next((column for column in table.columns if column not in clusters), clusters[0])
    cluster = next((column for column in clusters if column is not first), None)
    remedy = f"vertex={as_choice([first])} and cluster={as_choice([cluster or first])}, or two others"
    raise table.question("cannot tell which columns hold the vertices and the clusters", remedy)


def _vertex(table: Table, free: list[Column], known: CountKnown | None) -> tuple[Column, ...]:
    """Return the columns that name the vertices, or none if nothing points to any."""

    def fits(key: tuple[Column, ...]) -> bool:
        names = [KEY_JOINER.join(parts) for parts in zip(*(column.cells for column in key), strict=True)]
        return known is None or known(names) > 0

    titled = [(column,) for title in titles.VERTEX for column in free if titles.plain(column.title) == title]
    ids = titled + [(column,) for column in free if column.role == titles.Role.ID and (column,) not in titled]
    scoped = [(column, *key) for column in free if titles.plain(column.title) == titles.DATASET for key in ids]
    indexes = [(column,) for column in free if column.is_index and column.kind == Kind.TEXT]
    labels = [(column,) for column in free if titles.plain(column.title) == "label"]  # Gephi's names.
    if keys := scoped + titled + indexes:
        fitting = [key for key in keys + labels if fits(key)] or keys
        first, *others = fitting
        if known and titles.plain(first[0].title) == "id" and first[0].counts_rows:  # It may only number the rows.
            _require_one(table, [first, *(key for key in others if key in titled and fits(key))])
        return first
    unique = [column for column in free if column.is_unique and column.kind != Kind.FRACTION and fits((column,))]
    if len(free) == len(table.columns) and not any(column.is_index for column in free):
        return ()  # Without a titled cluster column, uniqueness says too little.
    unique = [column for column in unique if not column.is_index] or unique
    unique = unique if known else [column for column in unique if column.kind == Kind.TEXT] or unique
    _require_one(table, [(column,) for column in unique])
    return tuple(unique[:1])


def _require_one(table: Table, keys: list[tuple[Column, ...]]) -> None:
    if len({tuple(key[-1].cells) for key in keys}) > 1:
        remedy = " or ".join(f"vertex={as_choice(key)}" for key in keys[:6])
        raise table.question("several columns could hold the vertices", remedy)
