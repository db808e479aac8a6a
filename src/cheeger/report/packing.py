"""How data travels in the page: as JSON, in which each array is compressed. `assets/data.js` unpacks it."""

import base64
import json
import zlib
from typing import Any

import numpy as np

_SEVEN_DIGITS = np.uint64(2**64 - 2**28)  # The bits of a float that are kept. The others would not compress.


def script_element(name: str, data: Any) -> str:
    """Return the HTML element that holds `data`. Its arrays may have text, floats, booleans or integers from 0."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False, default=_packed)
    text = text.replace("<", "\\u003c")  # So that no text can end the element.
    return f'<script id="{name}" type="application/json">{text}</script>'


def texts_of(names: np.ndarray) -> np.ndarray:
    """Return each name as the text that the page shows."""
    return np.array(list(map(str, names.tolist())), object)


def _packed(array: np.ndarray) -> dict[str, str]:
    if array.dtype == object:
        return {"dtype": "text", "deflated": _deflated(json.dumps(array.tolist(), separators=(",", ":")).encode())}
    if array.dtype.kind == "f":
        array = (array.astype(np.float64).view(np.uint64) & _SEVEN_DIGITS).view(np.float64)
    else:
        array = array.astype(np.min_scalar_type(int(array.max(initial=0))))
    # All first bytes come first, then all second bytes, and so on: each such plane has a pattern of its own.
    planes = array.astype(array.dtype.newbyteorder("<")).view(np.uint8).reshape(-1, array.itemsize).T
    return {"dtype": array.dtype.name, "deflated": _deflated(planes.tobytes())}


def _deflated(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, level=1)).decode()
