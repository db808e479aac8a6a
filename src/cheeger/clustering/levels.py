"""Which levels of the tree a hierarchy lists."""

from typing import NamedTuple

import numpy as np

from cheeger.clustering.vote import vote_weights
from cheeger.multilevel.dendrogram import Dendrogram
from cheeger.multilevel.profile import empty_profile, measure_profile, nested_agreement, stability

MOST_LEVELS = 12
_WORTH_LISTING = 0.002  # A level must raise the mean agreement between a resolution and its nearest level by this.
_NEGLIGIBLE = 1e-4  # Of the weight of all resolutions.


class TreeLevel(NamedTuple):
    """A level as the tree has it, before vertices move."""

    k: int
    lowest: float  # The range of densities in which the tree gives this level.
    highest: float
    modularity: float
    stability: float
    importance: float


def representative_levels(tree: Dendrogram, default: float) -> list[TreeLevel]:
    """Return the level that makes the merges with a density above `default`, and then others, the most useful first.

    Each is the one that most helps the listed levels to resemble the clusterings at all resolutions, which count by
    the square of their modularity per bit: most users want the coarse levels in detail.
    """
    profile = empty_profile()
    n = len(tree.hosts)
    steps = measure_profile(tree, 0, n, profile)
    weights = np.empty(steps)
    vote_weights(profile, steps, weights)
    chosen = [int(np.searchsorted(profile.lowest[:steps], default))]

    _, firsts, level_of = np.unique(profile.counts[:steps], return_index=True, return_inverse=True)
    importance = weights[firsts] ** 2
    weights = importance * np.bincount(level_of)
    voters = np.flatnonzero(weights > _NEGLIGIBLE * weights.sum())
    weights = weights[voters] / (weights.sum() or 1.0)
    apart = profile.apart[firsts[voters]]
    # How much better each voter would be represented if each were listed.
    gains = nested_agreement(apart[:, None], apart) - nested_agreement(profile.apart[chosen[0]], apart)
    while len(chosen) < MOST_LEVELS and len(voters):
        totals = np.maximum(gains, 0, out=gains) @ weights
        if totals.max() <= _WORTH_LISTING:
            break
        chosen.append(firsts[voters[totals.argmax()]])
        gains -= gains[totals.argmax()].copy()

    def level(step: int) -> TreeLevel:
        span = np.flatnonzero(level_of == level_of[step])
        return TreeLevel(
            k=int(profile.counts[step]),
            lowest=float(profile.lowest[step]),
            highest=float(profile.highest[step]),
            modularity=float(profile.apart[step] - profile.cut[step]),
            stability=stability(profile, steps, span[len(span) // 2]),
            importance=max(float(importance[level_of[step]]), 1e-300),
        )

    return [level(step) for step in chosen]
