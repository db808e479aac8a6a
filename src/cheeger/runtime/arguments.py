"""Checks of numeric arguments, worded alike everywhere."""

import math
from numbers import Integral, Real
from typing import Any


def whole_number(value: Any, name: str, low: int, high: int, why: str = "") -> int:
    """Return `value` as an int, or raise `ValueError` unless it is an integer from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}{why and f' ({why})'}, got {value}")
    return int(value)


def fraction(value: Any, name: str, high: float = 1.0, *, allow_zero: bool = False) -> float:
    """Return `value` as a float, or raise `ValueError` unless it is above 0 and at most `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not (0 < value <= high or (allow_zero and value == 0)):  # type: ignore[operator]
        raise ValueError(f"{name} must be {'at least' if allow_zero else 'above'} 0 and at most {high:g}, got {value}")
    return float(value)


def effort_level(value: Any) -> float:
    """Return the `effort` of a certificate as a float, or raise `ValueError` unless it is from 0 to 10,000."""
    return fraction(value, "effort", 10_000, allow_zero=True)


def positive(value: Any, name: str) -> float:
    """Return `value` as a float, or raise `ValueError` unless it is above 0 and finite."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above 0, got {value}")
    return float(value)
