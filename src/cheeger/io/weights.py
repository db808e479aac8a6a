"""From the numbers on edges to weights, for which larger means closer."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cheeger.graph.edges import Edges
from cheeger.graph.wording import quoted
from cheeger.io.options import Options
from cheeger.io.table.titles import Role, role

Place = Callable[[int], str]  # Says where the i-th value was found.

CONVERSIONS = {
    "distances": "A distance d became the weight 1/d",
    "evalues": "An E-value e became the weight -log10(e), from 0 to 200",
    "correlations": "Negative correlations were left out",
}
_SMALLEST_EVALUE = 1e-200  # BLAST prints 0 for anything under 1e-180.


def require_known_meaning(weights_are: str | None) -> None:
    if weights_are not in (None, "similarities", *CONVERSIONS):
        raise ValueError(f"weights_are must be similarities, {', '.join(CONVERSIONS)}; got {weights_are!r}")


def require_convertible(weighted: bool, options: Options) -> None:
    require_known_meaning(options.weights_are)
    if options.weights_are in CONVERSIONS and not weighted:
        raise ValueError(f"weights_are={options.weights_are!r} needs numbers on the edges; say which with weight=")


def smaller_is_closer(what: str, role: Role) -> tuple[str, str]:
    """Return the doubt about numbers that seem to be distances or E-values, and its remedy."""
    doubt = f"{what} seems to hold {'distances' if role == Role.DISTANCE else 'E-values'}, where smaller is closer"
    return doubt, f"weights_are='{role.value}' to convert them, or weights_are='similarities', or weight=False"


def require_similarity_title(title: str, options: Options) -> None:
    """Refuse an edge attribute such as "length" as weights, unless the user has said what it means."""
    if options.weights_are is None and role(title) in (Role.DISTANCE, Role.EVALUE):
        raise ValueError("; pass ".join(smaller_is_closer(f"the attribute {quoted(title)}", role(title))))


def as_floats(values: Any, place: Place, what: str = "weight") -> np.ndarray:
    """Return a column or list of any type as floats, or name the first value that is no number."""
    try:
        return np.array(values.cast(float) if hasattr(values, "cast") and values.dtype.is_numeric() else values, float)
    except (TypeError, ValueError):
        for row, value in enumerate(values):
            try:
                float(value)
            except (TypeError, ValueError):
                raise ValueError(f"{place(row)}: the {what} {quoted(value)} is not a number") from None
        raise


def require_weights(values: np.ndarray, place: Place, options: Options) -> np.ndarray:
    """Return `values` unless one is NaN, infinite, or negative without being a correlation."""
    least = -np.finfo(float).max if options.weights_are == "correlations" else 0
    if len(values) and not (values.min() >= least and values.max() < np.inf):
        first = int(np.argmin((values >= least) & (values < np.inf)))
        fault = "NaN" if np.isnan(values[first]) else "infinite" if np.isinf(values[first]) else "negative"
        remedy = "weights_are='correlations' to leave out negative edges, or " * (fault == "negative")
        raise ValueError(
            f"{place(first)}: {fault} weight {values[first]:g}; weights are similarities, finite and at least 0; "
            f"pass {remedy}weight=False to give every edge weight 1"
        )
    return values


def converted(values: np.ndarray, weights_are: str, shortest: float) -> np.ndarray:
    """Return weights for distances, E-values or correlations. A distance of 0 counts as the `shortest` other."""
    if weights_are == "distances":
        return 1 / np.maximum(values, shortest)
    if weights_are == "evalues":
        values = -np.log10(np.maximum(values, _SMALLEST_EVALUE))
    return np.maximum(values, 0)


def conversion_note(weights_are: str) -> str:
    return f"{CONVERSIONS[weights_are]}; self-loops were dropped, and a repeated edge keeps its largest weight."


def as_similarities(edges: Edges, options: Options) -> Edges:
    """Apply `options.weights_are`."""
    require_convertible(edges.weights is not None, options)
    if options.weights_are not in CONVERSIONS or edges.weights is None:
        return edges
    # Every vertex is as close to itself as can be, which says nothing.
    kept = edges.sources != edges.targets
    values = edges.weights[kept]
    positive = values[values > 0]
    weights = converted(values, options.weights_are, positive.min() if len(positive) else 1.0)
    note = conversion_note(options.weights_are)
    return edges._replace(
        sources=edges.sources[kept],
        targets=edges.targets[kept],
        weights=weights,
        notes=[*edges.notes, note],
        keep_largest=True,
        origin=f"{edges.origin} {note}".strip(),
    )
