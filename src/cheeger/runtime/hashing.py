"""Pseudo-random bits for kernels, as a function of a number alone, so that any thread computes the same ones."""

from typing import Any

import numpy as np

from cheeger.runtime.jit import inlined


@inlined
def scramble(number: Any) -> Any:
    """The finaliser of Steele, Lea and Flood's SplitMix64."""
    bits = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
