"""The paper's own test of a cluster: is it harder to split than to detach?"""

import numpy as np

from cheeger.cuts.branches import Splits

VERDICTS = ("sound", "loose", "splits", "single")
FAR_SPARSER_THAN_BOUNDARY = 1.75  # Flags about a tenth of the clusters that hold one known class.
FAR_SPARSER_THAN_WITHIN = 5.0  # Halving a mesh or a chain at most doubles its conductance.


def could_split(outside: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """Mark the clusters whose lower bound, which may be NaN, does not rule out the verdict "splits"."""
    return ~((FAR_SPARSER_THAN_BOUNDARY * lower > outside) & (FAR_SPARSER_THAN_WITHIN * lower > 1))


def needs_sides(outside: np.ndarray, conductance: np.ndarray) -> np.ndarray:
    """Mark the clusters whose verdict depends on the cuts within the sides of their split."""
    return (FAR_SPARSER_THAN_BOUNDARY * conductance > outside) & (FAR_SPARSER_THAN_WITHIN * conductance <= 1)


def judge(sizes: np.ndarray, outside: np.ndarray, lower: np.ndarray, splits: Splits) -> np.ndarray:
    """Return each cluster's verdict. Without lower bounds, none is "sound"."""
    beats_boundary = FAR_SPARSER_THAN_BOUNDARY * splits.conductance <= outside
    beats_within = FAR_SPARSER_THAN_WITHIN * splits.conductance <= splits.within
    sound = (lower >= outside) & (lower > 0)
    return np.select([sizes == 1, beats_boundary | beats_within, sound], ["single", "splits", "sound"], "loose")
