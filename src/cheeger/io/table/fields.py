"""From the fields that the tokeniser found to arrays."""

import numpy as np
import polars as pl

from cheeger.graph.csr import INDEX
from cheeger.graph.numbering import Spans
from cheeger.runtime.bytes import fused_multiply_add, put_word, word_at
from cheeger.runtime.jit import inlined, kernel, signed

_RETURN, _POINT, _ZERO = b"\r.0"
_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(23)])  # Those that are exact.


def as_texts(spans: Spans) -> pl.Series:
    return pl.Series([_joined(spans)]).cast(pl.String).str.split("\r")[0][:-1]


def _joined(spans: Spans) -> bytes:
    """Return the fields, each followed by a carriage return. No field holds one, since line ends are newlines."""
    size = int(spans.stops.sum() - spans.starts.sum()) + len(spans.starts)
    joined = np.empty(size + 8, np.uint8)
    _join(spans, joined)
    return joined[:size].tobytes()


def as_indices(spans: Spans) -> np.ndarray | None:
    """Return the fields as integers, or None unless all have one to eight digits and print back as written."""
    values = np.empty(len(spans.starts), INDEX)
    return values if _parse_indices(spans, values) else None


def as_plain_floats(spans: Spans) -> np.ndarray:
    """Return the fields as floats, with NaN for those that are no plain numbers."""
    values = np.empty(len(spans.starts))
    if _parse_decimals(spans, values):
        others = np.flatnonzero(np.isnan(values))
        values[others] = as_texts(spans.take(others)).cast(pl.Float64, strict=False).to_numpy()
    return values


@kernel
def _join(spans: Spans, joined: np.ndarray) -> None:
    text, starts, stops = spans
    end = np.uint64(0)
    for i in range(len(starts)):
        length = stops[i] - starts[i]
        done = np.uint64(0)
        while done < length:
            put_word(joined, end + done, word_at(text, starts[i] + done))
            done += np.uint64(8)
        end += length
        joined[end] = _RETURN
        end += np.uint64(1)


@kernel
def _parse_indices(spans: Spans, values: np.ndarray) -> bool:
    """Take all digits at once, as one word, and join neighbours three times."""
    text, starts, stops = spans
    u = np.uint64
    plain = True
    for i in range(len(starts)):
        length = stops[i] - starts[i]
        plain &= (length - u(1) < u(8)) & ((length == 1) | (text[starts[i]] != _ZERO))
        word = (word_at(text, starts[i]) ^ u(0x3030303030303030)) << (u(64) - u(8) * length & u(63))
        plain &= (word | word + u(0x0606060606060606)) & u(0xF0F0F0F0F0F0F0F0) == 0
        word = (word * u(10) + (word >> u(8))) & u(0x00FF00FF00FF00FF)
        word = (word * u(100) + (word >> u(16))) & u(0x0000FFFF0000FFFF)
        values[i] = word * u(10_000) + (word >> u(32))
    return plain


@kernel
def _parse_decimals(spans: Spans, values: np.ndarray) -> int:
    """Read up to 18 significant digits with a point among them. Count the other fields, which get NaN."""
    text, starts, stops = spans
    others = 0
    for i in range(len(starts)):
        length = stops[i] - starts[i]
        plain = 0 < length <= len(_POWERS_OF_TEN)
        digits = 0
        point = stops[i]
        for offset in range(starts[i], stops[i] if plain else starts[i]):
            if _ZERO <= text[offset] <= _ZERO + 9:
                plain &= digits < 10**17
                digits = 10 * digits + text[offset] - _ZERO
            else:
                plain &= text[offset] == _POINT and point == stops[i] and length > 1
                point = offset
        values[i] = _quotient(digits, _POWERS_OF_TEN[max(signed(stops[i] - point) - 1, 0)]) if plain else np.nan
        others += np.isnan(values[i])
    return others


@inlined
def _quotient(digits: int, power: float) -> float:
    """Return the float nearest to digits / power, or NaN if that lies too near the middle between two floats."""
    head = float(digits)
    guess = head / power
    correction = (fused_multiply_add(-guess, power, head) + (digits - signed(head))) / power
    nearest = guess + correction * (1 - 1e-9)
    return nearest if nearest == guess + correction * (1 + 1e-9) else np.nan
