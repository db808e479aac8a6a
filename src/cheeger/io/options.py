"""What the user has settled about an input."""

from collections.abc import Sequence
from typing import NamedTuple

Choice = str | int | None  # A column's title or its number from 1. None means "find it", and False "none".
Key = Choice | Sequence[str | int]  # One column, or several that name a vertex together.


class Options(NamedTuple):
    """The keywords of `read_graph` and `read_labels`. None means "find out"."""

    format: str | None = None
    source: Key = None
    target: Key = None
    weight: Choice = None
    weights_are: str | None = None
    bipartite: bool | None = None
    vertex: Key = None
    cluster: Choice = None
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
