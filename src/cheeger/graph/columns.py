"""Which column of a table is which. Titles are compared in their `plain` form."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from cheeger.graph.wording import examples, quoted

Choice = str | int | None  # A title, a column number from 1, None for "find it", or False for "none".

_ENDS = [
    ("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("src", "tgt"), ("src", "trg"),
    ("source", "destination"), ("source", "dest"), ("origin", "destination"), ("origin", "dest"), ("start", "end"),
    ("sender", "receiver"), ("sender", "recipient"), ("head", "tail"), ("parent", "child"), ("left", "right"),
    ("citing", "cited"), ("follower", "followee"), ("ego", "alter"), ("row", "col"), ("row", "column"),
]  # fmt: skip
_LETTER_ENDS = [("u", "v"), ("i", "j"), ("1", "2"), ("0", "1"), ("a", "b"), ("l", "r"), ("x", "y")]
_IDENTIFIER = "(node|vertex|user|account|record)?(id|name|index|idx)?"
WEIGHT = (
    "weight", "weights", "edgeweight", "wt", "w", "value", "strength", "similarity", "affinity", "matchprobability",
    "probability", "combinedscore", "score", "count", "counts", "frequency", "freq", "n",
)  # fmt: skip
_NO_WEIGHT = re.compile(
    r"|unnamed\d*|index|key|.*(id|time|date|stamp|type|label|year)s?|ts|t|month|day|layer|color|dist(ance)?|length|cost"
)
VERTEX = ("vertex", "node", "vertexid", "nodeid", "id", "name", "uniqueid", "recordid", "cell", "barcode")
CLUSTER = (
    "cluster", "clusterid", "community", "communityid", "modularityclass", "membership", "partition", "part", "block",
    "module", "leiden", "louvain", "group", "class", "label", "clusters", "labels", "target",
)  # fmt: skip


class EdgeColumns(NamedTuple):
    source: int
    target: int
    weight: int | None
    notes: list[str]


def plain(title: Any) -> str:
    """Return a column's title without case, punctuation or a unit in brackets."""
    return re.sub(r"(?<=\S) ?[(\[][^(\[]*[)\]] ?$|[\W_]", "", str(title).casefold())


def find(titles: Sequence[Any], usual: Sequence[str]) -> int | None:
    """Return the position of the column with the earliest of the `usual` titles."""
    found = [plain(title) for title in titles]
    return next((found.index(title) for title in usual if title in found), None)


def chosen(titles: Sequence[Any], choice: str | int, option: str) -> int:
    """Return the position of the column that the user asked for, by title or by number from 1."""
    if choice in titles:
        return titles.index(choice)
    if str(choice).isdecimal() and 1 <= int(choice) <= len(titles):
        return int(choice) - 1
    if not plain(choice) or (position := find(titles, [plain(choice)])) is None:
        raise ValueError(f"{option}={quoted(choice)} is not among the columns {examples(titles, 12)}")
    return position


def usual_ends(titles: Sequence[Any]) -> tuple[int, int] | None:
    """Find titles such as source and target, or FromNodeId and ToNodeId, which no one would give to vertices."""
    found = [plain(title) for title in titles]
    for first, second in _ENDS:
        for position, title in enumerate(found):
            fits = first in title and re.fullmatch(f"{_IDENTIFIER}{first}{_IDENTIFIER}", title)
            if fits and (twin := title.replace(first, second)) in found:
                return position, found.index(twin)
    return None


def twin_ends(titles: Sequence[Any]) -> tuple[int, int] | None:
    """Find titles such as node_1 and node_2, or u and v. Vertices have such names too."""
    found = {plain(title): position for position, title in reversed(list(enumerate(titles)))}
    twins = [
        (position, found[twin])
        for first, second in _ENDS + _LETTER_ENDS
        for title, position in found.items()
        for twin in (title.removesuffix(first) + second, second + title.removeprefix(first))
        if first in title and twin in found and len(twin) - len(second) == len(title) - len(first)
    ]
    return min(twins, default=None)


def edge_columns(
    titles: Sequence[Any], numeric: Sequence[bool], source: Choice, target: Choice, weight: Choice
) -> EdgeColumns:
    """Pick the columns of an edge table. `numeric` says which hold numbers; a column without a title is not used."""
    free = [position for position, title in enumerate(titles) if not re.fullmatch(r"|unnamed\d+", plain(title))]
    choices = {"source": source, "target": target}
    ends = [None if choice is None else chosen(titles, choice, option) for option, choice in choices.items()]
    numbered = [str(titles[position]) for position in free] == [str(i) for i in range(len(free))]  # pandas' default
    known = (usual_ends(titles) or twin_ends(titles)) if None in ends and not numbered else None
    weights = find_weight(titles, weight, (*ends, *(known or ())))
    keyed = len(free) > 2 and plain(titles[free[0]]) in ("id", "index", "edge", "edgeid")
    if known is None and None in ends and (keyed or (numbered and len(free) > 3)):
        raise ValueError(f"cannot tell which of {examples(titles, 12)} are the two ends; pass source= and target=")
    spare = [position for position in (*(known or ()), *free) if position not in (*ends, weights)]
    spare = list(dict.fromkeys(spare))
    if len(spare) < ends.count(None) or (ends[0] is not None and ends[0] == ends[1]):
        raise ValueError(f"an edge table needs a source and a target column, but has {examples(titles, 12)}")
    first, second = (spare.pop(0) if end is None else end for end in ends)
    if weight is None and weights is None:
        doubtful = [i for i in spare if numeric[i] and not _NO_WEIGHT.fullmatch(plain(titles[i]))]
        if len(doubtful) == 1 and source is None and (known is None or len(plain(titles[first])) == 1):
            weights = spare.pop(spare.index(doubtful[0]))
        elif doubtful:
            title = quoted(titles[doubtful[0]])
            raise ValueError(f"column {title} may or may not hold weights; pass weight={title} or weight=False")
    weighing = "unweighted" if weights is None else f"weighted by {quoted(titles[weights])}"
    notes = [f"Edges join the columns {quoted(titles[first])} and {quoted(titles[second])}, {weighing}."]
    if spare:
        notes.append(f"Ignored the column{'s' * (len(spare) > 1)} {examples([titles[i] for i in spare])}.")
    return EdgeColumns(first, second, weights, notes)


def find_weight(titles: Sequence[Any], weight: Choice, taken: Sequence[int | None] = ()) -> int | None:
    """Return the position of the column or attribute that holds the weights."""
    if weight is False:
        return None
    if weight is not None and weight is not True:
        return chosen(titles, weight, "weight")
    return find(["" if position in taken else title for position, title in enumerate(titles)], WEIGHT)


def label_columns(titles: Sequence[Any]) -> tuple[int, int]:
    """Return the positions of the vertex and cluster columns of a table of labels."""
    vertex, cluster = find(titles, VERTEX), find(titles, CLUSTER)
    if len(titles) == 2:
        return (1, 0) if cluster == 0 or (vertex == 1 and cluster is None) else (0, 1)
    if vertex is None or cluster is None:
        raise ValueError(f"cannot tell which of the columns {examples(titles)} to use; name them vertex and cluster")
    return vertex, cluster
