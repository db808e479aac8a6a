"""The paper's own test of a cluster: is it harder to split than to detach?"""

import numpy as np

from cheeger.cuts.branches import FAR_SPARSER_THAN_WITHIN, Splits

VERDICTS = ("sound", "loose", "splits", "single")
FAR_SPARSER_THAN_BOUNDARY = 1.5


def judge(sizes: np.ndarray, outside: np.ndarray, lower: np.ndarray, splits: Splits) -> np.ndarray:
    """Return each cluster's verdict. Without lower bounds, none is "sound"."""
    beats_boundary = FAR_SPARSER_THAN_BOUNDARY * splits.conductance <= outside
    beats_within = FAR_SPARSER_THAN_WITHIN * splits.conductance <= splits.within
    sound = (lower >= outside) & (lower > 0)
    return np.select([sizes == 1, beats_boundary | beats_within, sound], ["single", "splits", "sound"], "loose")
