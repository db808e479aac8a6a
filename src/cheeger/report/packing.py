"""How data travels in the page: as JSON, in which each array is compressed. `assets/data.js` unpacks it."""

import base64
import json
import zlib
from typing import Any

import numpy as np

_SEVEN_DIGITS = np.uint64(2**64 - 2**28)  # The bits of a float that are kept. The others would not compress.


def script_element(name: str, data: Any) -> str:
    """Return the HTML element that holds `data`. Its arrays may have floats, booleans and integers from 0."""
    text = json.dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False, default=_packed)
    text = text.replace("<", "\\u003c")  # So that no name can end the element.
    return f'<script id="{name}" type="application/json">{text}</script>'


def _packed(array: np.ndarray) -> dict[str, str]:
    if array.dtype.kind == "f":
        array = (array.astype(np.float64).view(np.uint64) & _SEVEN_DIGITS).view(np.float64)
    else:
        array = array.astype(np.min_scalar_type(int(array.max(initial=0))))
    # All first bytes come first, then all second bytes, and so on: each such plane has a pattern of its own.
    planes = array.astype(array.dtype.newbyteorder("<")).view(np.uint8).reshape(-1, array.itemsize).T
    return {"dtype": array.dtype.name, "planes": base64.b64encode(zlib.compress(planes.tobytes(), 1)).decode()}
