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
    told = bool(source and target)
    if not told:
        source, target = _ends(table, source, target, weight)
    doubt = None
    # Two columns that the user chose are taken at their word, unless their titles are those of two different ids.
    unsettled = options.bipartite is None and (not told or source[-1].role == target[-1].role == Role.ID)
    if unsettled and _may_be_two_kinds(table, (source, target)):
        doubt = table.question(
            f"the same number in {source[-1]} and in {target[-1]} may or may not be the same vertex",
            "bipartite=True if they are two kinds of vertex, or bipartite=False",
        )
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
    free = _possible_ends(table, weight)
    readings = _titled_ends(table, free)
    sure = len(readings) == 1 and _is_sure(readings[0], free)
    if not sure and len(readings) < 2:
        rest = [column for column in free if not any((column,) in ends for ends in readings)]
        plausible: list[Ends] = [((first,), (second,)) for first, second in _plausible_ends(table, rest)]
        sure = len(plausible) == 1 and not readings
        readings = plausible + readings
    if given := source or target:
        partners = [end for ends in readings if given in ends for end in ends if end != given]
        partners = partners or [(column,) for column in free if column not in given]
        readings = [(source or partner, target or partner) for partner in partners]
        sure = len(readings) == 1
    if not given:
        readings = [_with_dataset(table, ends) for ends in readings]
    if sure:
        if not given and len(readings[0][0]) == 1:
            _require_whole_names(table, readings[0])
        return readings[0]
    if len(table.columns) < 2:
        doubt = "an edge needs two vertices, so the table needs a source and a target column"
        raise table.question(doubt, "separator= if another character separates them")
    first, second, *_ = free if len(free) > 1 else table.columns
    readings = readings[:3] or [((first,), (second,))]
    doubt = "cannot tell which columns are the two ends"
    if any(_may_be_two_kinds(table, ends) for ends in readings):
        doubt += " (for two kinds of vertex, add bipartite=True)"
    raise table.question(doubt, ", or ".join([*map(_as_options, readings), "two others"]))


def _possible_ends(table: Table, weight: Column | None) -> list[Column]:
    """An index holds ends only for want of other columns, and only if it has a title or two levels."""
    free = [
        column
        for column in table.columns
        if column is not weight and column.role in (Role.ID, Role.UNKNOWN) and column.kind != Kind.EMPTY
    ]
    ordinary = [column for column in free if not column.is_index]
    index_titles = [column.title for column in free if column.is_index]
    return ordinary if len(ordinary) > 1 or index_titles == [""] else free


def _titled_ends(table: Table, free: list[Column]) -> list[Ends]:
    """Return the pairs of columns that the surest titles point to."""
    found = {}
    for pair in titles.pairs([column.title for column in table.columns]) if table.titled else []:
        first = table.columns[pair.first]
        period = pair.marker in ("from", "start") and first.looks_like_times and len(free) > 3
        measure = titles.role(pair.stem) not in (Role.ID, Role.UNKNOWN) or first.kind == Kind.FRACTION
        if pair.stem != titles.DATASET and not (measure and pair.rank == DOUBTFUL and len(free) > 1):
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
    if len(free) < 2:
        return []
    first, second = free[:2]
    # Names can be decimals, such as 0704.0001, but coordinates never come again.
    decimals = first.kind == second.kind == Kind.FRACTION
    shared = decimals and bool(table.spread(first).distinct & table.spread(second).distinct)
    if len(free) == 2:
        gap = not table.titled and first.kind != second.kind and second.position - first.position > 1
        return [] if gap or (decimals and not shared) else [(first, second)]  # An end may be the empty column.
    spread = {column: table.spread(column) for column in free[:12]}
    texts = [column for column in spread if column.kind == Kind.TEXT]
    integers = [column for column in spread if column.kind == Kind.INTEGER][:4]

    # Texts that name the same things share values. Failing that, names vary and a relation such as "pp" does not.
    found = [(one, other) for one, other in combinations(texts, 2) if spread[one].distinct & spread[other].distinct]
    varied = [column for column in texts if len(spread[column].distinct) > 1 + len(spread[column].cells) ** 0.5]
    names = texts if len(texts) == 2 and (len(integers) < 2 or texts == [first, second]) else varied
    found = [(one, other) for one, other in found or combinations(names, 2) if one.cells != other.cells]
    if found[:1] == [(first, second)]:
        return found

    # Numbers that name the same things span the same range. By convention they come first, so a rival must fit better.
    likeness = {pair: _likeness(*map(spread.__getitem__, pair)) for pair in combinations(integers, 2)}
    if (first, second) not in likeness and not shared:
        only = len(likeness) == 1 and not found and not varied
        return found + [pair for pair, fit in likeness.items() if fit > 0.5 or only]
    steps = second.numbers[: len(first.numbers)] - first.numbers[: len(second.numbers)]
    serial = len(steps) > 3 and all(np.diff(first.numbers) > 0) and np.mean(steps == 1) < 0.7  # But for a path.
    bar = max(0.4, 1.5 * likeness.get((first, second), 1))
    unique = len(steps) > 20 and first.is_unique
    rivals = [
        pair
        for pair, fit in likeness.items()
        if fit > bar or (pair[0] is second and (table.titled or serial or (unique and fit > 0.7)))
    ]
    return [(first, second), *rivals, *found]


def _likeness(one: Column, other: Column) -> float:
    """Return the share of two columns' joint range that both cover."""
    if not (len(one.numbers) and len(other.numbers)):
        return 0
    lows = sorted([one.numbers.min(), other.numbers.min()])
    highs = sorted([one.numbers.max(), other.numbers.max()])
    return (highs[0] - lows[1] + 1) / (highs[1] - lows[0] + 1)


def _paired_columns(table: Table, ends: Ends) -> list[tuple[str, Column, Column]]:
    """Return the stem and the two columns of each pair of titles beside the ends."""
    others = [column for column in table.columns if (column,) not in ends]
    return [(pair.stem, others[pair.first], others[pair.second]) for pair in titles.pairs([c.title for c in others])]


def _with_dataset(table: Table, ends: Ends) -> Ends:
    for stem, one, other in _paired_columns(table, ends):
        if stem == titles.DATASET:
            return (one, *ends[0]), (other, *ends[1])
    return ends


def _require_whole_names(table: Table, ends: Ends) -> None:
    """Ask if the ids may tell vertices apart only together with another column, such as the shop that gave them."""
    (first,), (second,) = ends
    ids = [*first.cells, *second.cells]
    for stem, one, other in _paired_columns(table, ends) if table.titled else []:
        clash = len(set(zip([*one.cells, *other.cells], ids, strict=True))) > len(set(ids))
        if (clash and one.kind == Kind.TEXT) or (_SCOPES.search(stem) and (clash or first.is_numeric)):
            doubt = f"a vertex may be named by {first} alone, or together with {one}"
            raise table.question(doubt, f"{_as_options(((one, first), (other, second)))}, or {_as_options(ends)}")


def _may_be_two_kinds(table: Table, ends: Ends) -> bool:
    """User 7 and film 7 are different vertices, which only titles that are no pair can hint at."""
    first, second = (key[-1] for key in ends)
    return table.titled and first.is_numeric and second.is_numeric and not titles.pairs([first.title, second.title])


def _weight(table: Table, options: Options, spare: list[Column], last_end: Column) -> Column | None:
    # Two columns such as age_l and age_r describe the ends, not the edge.
    pairs = titles.pairs([column.title for column in spare]) if table.titled else []
    paired = {spare[i] for pair in pairs for i in (pair.first, pair.second)}
    numeric = [column for column in spare if column.is_numeric and column not in paired]
    main = [column for column in spare if titles.plain(column.title) in titles.MAIN_WEIGHTS]
    stated = [column for column in numeric if column.role.value == options.weights_are != "similarities"]
    similar = [column for column in numeric if column.role == Role.SIMILARITY]
    distant = [column for column in numeric if column.role in (Role.DISTANCE, Role.EVALUE)]
    titled = stated or main[:1] or similar or distant
    found = titled or _unexplained(table, numeric, last_end)
    if len(found) > 1:
        doubt = "several columns could hold the weights"
    elif not found or titled or options.weights_are or _is_conventional(table, found[0], last_end):
        return found[0] if found else None
    elif found[0].looks_like_times:
        doubt = f"column {found[0]} looks more like times than weights"
    else:
        doubt = f"column {found[0]} may or may not hold weights"
    doubt += "" if titled else " (for distances, add weights_are='distances')"
    remedy = " or ".join(f"weight={as_choice([column])}" for column in found[:10])
    raise table.question(doubt, f"{remedy} or weight=False")


def _unexplained(table: Table, numeric: list[Column], last_end: Column) -> list[Column]:
    """Return the columns of numbers that neither a title nor their values account for."""
    found = [
        column
        for column in numeric
        if column.role == Role.UNKNOWN
        and not column.is_index
        and not (column.position < last_end.position and (column.counts_rows or column.looks_like_times))
    ]
    return found if table.titled else [column for column in found if not column.looks_like_times] or found


def _is_conventional(table: Table, column: Column, last_end: Column) -> bool:
    """Whether a column stands where edge lists have their weights: after the ends, without a title of its own."""
    if [each.title for each in table.columns[-3:]] == ["i", "j", "x"]:  # R's sparse matrices.
        return True
    untitled = not table.titled or str(column.title) in ("", "0")
    follows = column.position == last_end.position + 1 or last_end.is_index
    return untitled and follows and not column.looks_like_times and not (column.counts_rows and table.height > 3)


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
