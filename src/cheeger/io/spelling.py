"""Vertex names that were read as text."""

import numpy as np
import polars as pl

from cheeger.graph.edges import Edges
from cheeger.graph.numbering import number_integers, number_texts
from cheeger.graph.wording import quoted
from cheeger.io.delimited import integers_if_all


def edges_between(sources: pl.Series, targets: pl.Series, weights: np.ndarray | None, notes: list[str]) -> Edges:
    """Number the ends of the edges, given as integers or as text."""
    sources, targets = integers_if_all(sources), integers_if_all(targets)
    if sources.dtype == targets.dtype == pl.Int64:
        first, second, names = number_integers(sources.to_numpy(), targets.to_numpy())
        return Edges(first, second, weights, names, notes)
    first, second, texts = number_texts(sources.cast(pl.String), targets.cast(pl.String))
    if texts.str.contains(r"[^\x00-\x7f]").any() and not (composed := texts.str.normalize("NFC")).equals(texts):
        # An accent stored as a character of its own, as macOS does, is the same name. The first spelling stands.
        merged, _, _ = number_texts(composed, composed)
        first, second, texts = merged[first], merged[second], texts.filter(composed.is_first_distinct())
    return Edges(first, second, weights, texts.to_numpy(), notes + _lookalikes(texts))


def listed_names(texts: list[str]) -> np.ndarray:
    """Return a file's own list of distinct vertices, in its order."""
    return integers_if_all(pl.Series(texts, dtype=pl.String)).to_numpy(writable=True)


def _lookalikes(texts: pl.Series) -> list[str]:
    folded = texts.str.normalize("NFKC") if texts.str.contains(r"[^\x00-\x7f]").any() else texts
    folded = folded.str.to_lowercase().str.strip_suffix(".0").str.strip_chars_end(".\x00")
    if folded.n_unique() == len(texts):
        return []
    first, second = texts.filter(folded == folded.filter(folded.is_duplicated())[0])[:2]
    return [
        f"Names that differ only in case, width or a final point are different vertices: {quoted(first)} and "
        f"{quoted(second)}, for example."
    ]
