"""Lower and upper bounds on the conductance of many graphs at once."""

from typing import NamedTuple

import numpy as np


class Brackets(NamedTuple):
    lower: np.ndarray  # Per block: certified, or NaN.
    upper: np.ndarray  # Per block: the conductance of `side`.
    side: np.ndarray  # Per row: on the lighter side of its block's weakest known cut.
    exact: np.ndarray  # Per block: the lower bound used no randomness.
    failure_probability: float  # For all lower bounds together.
