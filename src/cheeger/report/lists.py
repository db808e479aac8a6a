"""The order of the page's lists, and their length."""

import contextlib
import re
import unicodedata

import numpy as np

_DIGITS = re.compile(r"[0-9]+")


def name_order(names: np.ndarray) -> np.ndarray:
    """Return the order in which a reader expects `names`: numbers by their value, also inside text.

    >>> name_order(np.array(["0.5", "-1", "0.25"])), name_order(np.array(["b10", "B9", "a"]))
    (array([1, 2, 0]), array([2, 1, 0]))
    """
    if names.dtype.kind in "iuf":
        return np.argsort(names, kind="stable")
    texts = list(map(str, names.tolist()))
    with contextlib.suppress(ValueError):
        values, order = np.unique(list(map(float, texts)), return_index=True)
        if len(values) == len(texts):  # If there are both 3.1 and 3.10, they number the pieces of cluster 3.
            return order
    keys = [_DIGITS.sub(_padded, unicodedata.normalize("NFKD", text).casefold()) for text in texts]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(20)


def places_in_groups(groups: np.ndarray, priority: np.ndarray) -> np.ndarray:
    """Return each item's place in its group, from 0 for the highest priority.

    >>> places_in_groups(np.array([0, 1, 0]), np.array([5.0, 1.0, 7.0]))
    array([1, 0, 0])
    """
    sizes = np.bincount(groups)
    places = np.empty(len(groups), np.int64)
    places[np.lexsort((-priority, groups))] = np.arange(len(groups)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return places


def heaviest_lists(
    clusters: np.ndarray, k: int, weights: np.ndarray, budget: int, **columns: np.ndarray
) -> dict[str, np.ndarray]:
    """Gather weighted items into a list for each of k clusters, heaviest first.

    List i is `starts[i]:starts[i + 1]` of each column. If there are more than `budget` items, the longest lists are
    cut to one length, and `totals` tells what they had.
    """
    totals = np.bincount(clusters, minlength=k)
    longest = _common_length(totals, budget)
    starts = np.r_[0, np.minimum(totals, longest).cumsum()]
    places = places_in_groups(clusters, weights)
    kept = np.flatnonzero(places < longest)
    order = np.empty_like(kept)
    order[starts[clusters[kept]] + places[kept]] = kept
    ordered = {key: column[order] for key, column in {"weights": weights, **columns}.items()}
    return {"totals": totals, "starts": starts, **ordered}


def _common_length(totals: np.ndarray, budget: int) -> int:
    """Return the greatest length, at least 1, to which lists can be cut within the budget."""
    at_least = np.bincount(totals)[::-1].cumsum()[::-1]  # How many lists have each length or more.
    return max(1, int(np.searchsorted(at_least[1:].cumsum(), budget, side="right")))
