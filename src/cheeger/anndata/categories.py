"""The names and the order of a column's categories."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from cheeger.clustering.labels import align_labels
from cheeger.clustering.result import Clustering

if TYPE_CHECKING:
    import pandas as pd


def piece_names(given: "pd.Series", result: Clustering) -> tuple[np.ndarray, list[str]]:
    """Return the name of each repaired cluster, and the same names in the order of the given categories."""
    categorical = given.astype("category").cat
    codes, categories = categorical.codes.to_numpy(), list(map(label_text, categorical.categories))
    parents = np.array(result.details["parents"], np.int64)
    # Numbered as `repair` numbers the given clusters.
    numbers = align_labels(result.graph, given.to_numpy(object)).labels
    category_of = np.zeros(len(parents) + 1, np.int64)
    category_of[numbers] = codes
    pieces, taken = np.bincount(parents), set(categories)
    names, last = np.empty(result.k, object), np.zeros(len(pieces), np.int64)
    order = np.lexsort((-result.sizes, category_of[parents]))
    for i, parent in zip(order.tolist(), parents[order].tolist(), strict=True):
        name = stem = categories[category_of[parent]]
        while pieces[parent] > 1 and name in taken:
            last[parent] += 1
            name = f"{stem}.{last[parent]}"
        taken.add(name)
        names[i] = name
    return names, names[order].tolist()


def label_text(label: Any) -> str:
    """A missing value turns a column of integers into floats, but 3.0 is still the label 3."""
    return str(int(label) if isinstance(label, float | np.floating) and float(label).is_integer() else label)


def natural_order(text: str) -> list[Any]:
    """Order the numbers within a text by their value, as Scanpy does for categories."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", text))]


def text_index(names: Iterable[Any]) -> "pd.Index":
    import pandas as pd

    return pd.Index(list(map(str, names)), dtype=object)
