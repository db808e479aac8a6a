"""Which column of a table is which."""

import re
from collections.abc import Sequence
from typing import Any

from cheeger.graph.wording import examples

VERTEX = ("vertex", "node", "vertexid", "nodeid", "id", "name", "uniqueid", "recordid", "cell", "barcode")
CLUSTER = (
    "cluster", "clusterid", "community", "communityid", "modularityclass", "membership", "partition", "part", "block",
    "module", "leiden", "louvain", "group", "class", "label", "clusters", "labels", "target",
)  # fmt: skip


def plain(title: Any) -> str:
    """Return a column's title without case, punctuation or a unit in brackets."""
    return re.sub(r"(?<=\S)\s*[(\[].*[)\]]\s*$|[\W_]", "", str(title).casefold())


def find(titles: Sequence[Any], usual: Sequence[str]) -> int | None:
    """Return the position of the column with the earliest of the `usual` titles."""
    found = [plain(title) for title in titles]
    return next((found.index(title) for title in usual if title in found), None)


def label_columns(titles: Sequence[Any]) -> tuple[int, int]:
    """Return the positions of the vertex and cluster columns of a table of labels."""
    vertex, cluster = find(titles, VERTEX), find(titles, CLUSTER)
    if len(titles) == 2:
        return (1, 0) if cluster == 0 or (vertex == 1 and cluster is None) else (0, 1)
    if vertex is None or cluster is None:
        raise ValueError(f"cannot tell which of the columns {examples(titles)} to use; name them vertex and cluster")
    return vertex, cluster
