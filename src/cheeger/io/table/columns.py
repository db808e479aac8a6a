"""Which columns hold a table's edges. Text, Parquet, data frames and Dask all decide here.

A column is used when the user or its title says so, or when no other reading is plausible. Otherwise the error asks.
"""

import re
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cheeger.graph.wording import examples
from cheeger.io.options import Options
from cheeger.io.table import titles
from cheeger.io.table.base import Column, Kind, Table, as_choice
from cheeger.io.table.titles import DOUBTFUL, Role
from cheeger.io.weights import smaller_is_closer

Ends = tuple[tuple[Column, ...], tuple[Column, ...]]  # The columns that name each end.

_SCOPES = re.compile("dataset|table|database|db|file|system|type|kind|layer")  # Each may number its ids anew.
_SMALLEST_SIMILARITY = 1e-8  # Below this, a number without a title is as likely to be an E-value.


class EdgeColumns(NamedTuple):
    source: tuple[Column, ...]
    target: tuple[Column, ...]
    weight: Column | None
    doubt: ValueError | None  # To raise if the ends share a name, since they may be two kinds of vertex.
    notes: list[str]  # The first names the columns.

    @property
    def prefixes(self) -> list[str]:
        """What sets the names of two kinds of vertex apart."""
        given = [str(key[-1].title) for key in (self.source, self.target)]
        return ["L", "R"] if "" in given or titles.are_defaults(given) else [f"{title}:" for title in given]


def edge_columns(table: Table, options: Options) -> EdgeColumns:
    source = table.chosen(options.source, "source")
    target = table.chosen(options.target, "target")
    weight = None if isinstance(options.weight, bool) else next(iter(table.chosen(options.weight, "weight")), None)
    doubt = None
    if not (source and target):
        source, target = _ends(table, source, target, weight)
        doubt = None if options.bipartite is not None else _two_kinds(table, source[-1], target[-1])
    if len(source) != len(target) or source == target:
        raise ValueError("source= and target= must be different columns, and equally many")
    spare = [column for column in table.columns if column not in (*source, *target)]
    if weight is None and options.weight is not False:
        weight = _weight(table, options, spare, target[-1])
    if weight is not None and options.weights_are is None:
        _require_similarities(table, weight)
    weighing = "unweighted" if weight is None else f"weighted by {'column ' * (weight.title == '')}{weight}"
    notes = [f"Edges join the columns {as_choice(source)} and {as_choice(target)}, {weighing}."]
    if ignored := [column.choice for column in spare if column is not weight]:
        notes.append(f"Ignored the column{'s' * (len(ignored) > 1)} {examples(ignored)}.")
    return EdgeColumns(source, target, weight, doubt, notes)


def _ends(table: Table, source: tuple[Column, ...], target: tuple[Column, ...], weight: Column | None) -> Ends:
    free = [
        column
        for column in table.columns
        if column is not weight and column.role in (Role.ID, Role.UNKNOWN) and column.kind != Kind.EMPTY
    ]
    unindexed = [column for column in free if not column.is_index]
    if len(unindexed) >= 2 or (len(free) == len(unindexed) + 1 and all(c.title == "" for c in free if c.is_index)):
        free = unindexed  # An index holds ends only for want of others, and if it has a title or two levels.
    readings = _titled_ends(table, free)
    sure = len(readings) == 1 and _is_sure(readings[0], free)
    if not sure and len(readings) < 2:
        others = [column for column in free if not any((column,) in ends for ends in readings)]
        plausible: list[Ends] = [((first,), (second,)) for first, second in _plausible_ends(table, others)]
        sure = len(plausible) == 1 and not readings
        readings = plausible + readings
    if given := source or target:
        others = [end for ends in readings if given in ends for end in ends if end != given]
        others = others or [(column,) for column in free if column not in given]
        readings = [(source or other, target or other) for other in others]
        sure = len(readings) == 1
    if sure:
        return readings[0] if given else _with_scope(table, readings[0])
    if len(free) < 2 and not readings:
        remedy = "separator= if another character separates them" if len(table.columns) < 2 else "source= and target="
        raise table.question("an edge needs two vertices, so the table needs a source and a target column", remedy)
    readings = readings or [((free[0],), (free[1],))]
    remedy = ", or ".join(_as_options(ends) for ends in readings[:3])
    raise table.question("cannot tell which columns are the two ends", f"{remedy}, or two others")


def _titled_ends(table: Table, free: list[Column]) -> list[Ends]:
    """Return the pairs of columns that the surest titles point to."""
    found = {}
    for pair in titles.pairs([column.title for column in table.columns]) if table.titled else []:
        first = table.columns[pair.first]
        period = pair.marker in ("from", "start") and first.looks_like_times and len(free) > 3
        measure = titles.role(pair.stem) not in (Role.ID, Role.UNKNOWN) or first.kind == Kind.FRACTION
        if not (measure and pair.rank == DOUBTFUL):
            found[(first,), (table.columns[pair.second],)] = DOUBTFUL + 1 if period else pair.rank
    return [ends for ends, rank in found.items() if rank == min(found.values())]


def _is_sure(ends: Ends, free: list[Column]) -> bool:
    """Titles such as x and y name the ends only if no two columns that could be the ends come before them."""
    (first,), (second,) = ends
    (pair, *_) = titles.pairs([first.title, second.title])
    others = [column for column in free if column not in (first, second) and column.kind in (Kind.INTEGER, Kind.TEXT)]
    if pair.marker in ("from", "start") and first.looks_like_times:
        return len(others) < 2
    return pair.rank < DOUBTFUL or sum(column.position < first.position for column in others) < 2


def _plausible_ends(table: Table, free: list[Column]) -> list[tuple[Column, Column]]:
    """Return the pairs of columns that the rows allow as the ends."""
    if len(free) < 3:
        gap = len(free) == 2 and free[0].kind != free[1].kind and free[1].position - free[0].position > 1
        return [] if gap and not table.titled else list(combinations(free, 2))  # An end may be the empty column.
    first, second = free[:2]
    spread = {column: table.spread(column) for column in free[:12]}
    texts = [column for column in spread if column.kind == Kind.TEXT]
    integers = [column for column in spread if column.kind == Kind.INTEGER][:4]

    # Texts that name the same things share values. Failing that, names vary and a relation such as "pp" does not.
    found = [(one, other) for one, other in combinations(texts, 2) if spread[one].distinct & spread[other].distinct]
    varied = [column for column in texts if len(spread[column].distinct) > 1 + len(spread[column].cells) ** 0.5]
    names = texts if len(texts) == 2 and (len(integers) < 2 or texts == [first, second]) else varied
    found = found or list(combinations(names, 2))
    if found[:1] == [(first, second)]:
        return found

    # Numbers that name the same things span the same range. By convention they come first, so a rival must fit better.
    likeness = {pair: _likeness(*map(spread.__getitem__, pair)) for pair in combinations(integers, 2)}
    decimals = first.kind == second.kind == Kind.FRACTION and spread[first].distinct & spread[second].distinct
    if (first, second) not in likeness and not decimals:  # Names can be decimals, such as 0704.0001.
        return found + [pair for pair in likeness if likeness[pair] > 0.5 or (len(likeness) == 1 and not found)]
    steps = second.numbers[: len(first.numbers)] - first.numbers[: len(second.numbers)]
    serial = len(steps) > 3 and all(np.diff(first.numbers) > 0) and np.mean(steps == 1) < 0.7  # But for a path.
    bar = max(0.4, 1.5 * likeness.get((first, second), 1))
    rivals = [
        pair
        for pair, fit in likeness.items()
        if fit > bar or (pair[0] is second and (table.titled or serial or (fit > 0.7 and first.is_unique)))
    ]
    return [(first, second), *rivals, *found]


def _likeness(one: Column, other: Column) -> float:
    """Return the share of two columns' joint range that both cover."""
    if not (len(one.numbers) and len(other.numbers)):
        return 0
    lows = sorted([one.numbers.min(), other.numbers.min()])
    highs = sorted([one.numbers.max(), other.numbers.max()])
    return (highs[0] - lows[1] + 1) / (highs[1] - lows[0] + 1)


def _with_scope(table: Table, ends: Ends) -> Ends:
    """Add the columns without which the ids would not tell vertices apart, such as Splink's source_dataset."""
    (first,), (second,) = ends
    for pair in titles.pairs([column.title for column in table.columns]):
        one, other = table.columns[pair.first], table.columns[pair.second]
        scoped = (one, first), (other, second)
        if one in (first, second) or other in (first, second):
            continue
        if pair.stem == "sourcedataset":
            return scoped
        records = set(zip([*one.cells, *other.cells], [*first.cells, *second.cells], strict=True))
        clash = len(records) > len({*first.cells, *second.cells})
        if (clash and one.kind == Kind.TEXT) or (_SCOPES.search(pair.stem) and (clash or first.is_numeric)):
            doubt = f"a vertex may be named by {first} alone, or together with {one}"
            raise table.question(doubt, f"{_as_options(scoped)}, or {_as_options(ends)}")
    return ends


def _two_kinds(table: Table, first: Column, second: Column) -> ValueError | None:
    """User 7 and film 7 are different vertices, which only titles that are no pair can hint at."""
    if not (table.titled and first.is_numeric and second.is_numeric) or titles.pairs([first.title, second.title]):
        return None
    doubt = f"the same number in {first} and in {second} may or may not be the same vertex"
    return table.question(doubt, "bipartite=True if they are two kinds of vertex, or bipartite=False")


def _weight(table: Table, options: Options, spare: list[Column], last_end: Column) -> Column | None:
    paired = {i for pair in titles.pairs([column.title for column in spare]) for i in pair[:2]} if table.titled else ()
    numeric = [column for i, column in enumerate(spare) if column.is_numeric and i not in paired]
    numeric = [column for column in numeric if column.role != Role.UNKNOWN or not column.is_index]
    stated = [column for column in numeric if column.role.value == options.weights_are != "similarities"]
    main = [column for column in spare if titles.plain(column.title) in titles.MAIN_WEIGHTS]
    similar = [column for column in numeric if column.role == Role.SIMILARITY]
    distant = [column for column in numeric if column.role in (Role.DISTANCE, Role.EVALUE)]
    unknown = [
        column
        for column in numeric
        if column.role == Role.UNKNOWN
        and not (column.position < last_end.position and (column.counts_rows or column.looks_like_times))
    ]
    if not table.titled and len(unknown) > 1:
        unknown = [column for column in unknown if not column.looks_like_times] or unknown
    found = stated or main[:1] or similar or distant or unknown
    if not found:
        return None
    column = found[0]
    doubt = f"column {column} may or may not hold weights"
    if len(found) > 1:
        doubt = "several columns could hold the weights"
    elif found is not unknown or options.weights_are or [c.title for c in table.columns[-3:]] == list("ijx"):
        return column  # i, j and x are R's titles for a sparse matrix.
    elif column.looks_like_times:
        doubt = f"column {column} looks more like times than weights"
    elif (not table.titled or str(column.title) in ("", "0")) and not (column.counts_rows and table.height > 3):
        if column.position == last_end.position + 1 or last_end.is_index:  # The convention: two ends, then a weight.
            return column
    remedy = " or ".join(f"weight={as_choice([column])}" for column in found[:10])
    raise table.question(doubt, f"{remedy} or weight=False")


def _require_similarities(table: Table, weight: Column) -> None:
    """Never take a number for which smaller means closer as one for which larger does."""
    role = weight.role
    vague = role == Role.UNKNOWN or titles.plain(weight.title) in ("value", "score")
    if vague and ((weight.numbers > 0) & (weight.numbers < _SMALLEST_SIMILARITY)).any() and weight.numbers.max() <= 10:
        role = Role.EVALUE
    if role in (Role.DISTANCE, Role.EVALUE):
        raise table.question(*smaller_is_closer(f"column {weight}", role))


def _as_options(ends: Ends) -> str:
    return f"source={as_choice(ends[0])} and target={as_choice(ends[1])}"
