"""Vertex names that were read as text."""

import numpy as np
import polars as pl

from cheeger.graph.edges import Edges
from cheeger.graph.numbering import number_integers, number_texts
from cheeger.graph.wording import examples, quoted
from cheeger.io.delimited import integers_if_all


def edges_between(sources: pl.Series, targets: pl.Series, weights: np.ndarray | None, notes: list[str]) -> Edges:
    """Number the ends of the edges, given as integers or as text."""
    sources, targets = integers_if_all(sources), integers_if_all(targets)
    if sources.dtype != targets.dtype:  # pandas writes 7 as 7.0 in a column that once had a gap.
        whole = [
            integers_if_all(ends.str.strip_suffix(".0"))
            if ends.dtype == pl.String and ends.str.ends_with(".0").all()
            else ends
            for ends in (sources, targets)
        ]
        if whole[0].dtype == whole[1].dtype:
            sources, targets, notes = *whole, [*notes, "One column writes its integers as 7.0; they are read as 7."]
    if sources.dtype == targets.dtype == pl.Int64:
        first, second, names = number_integers(sources.to_numpy(), targets.to_numpy())
        return Edges(first, second, weights, names, notes)
    first, second, texts = number_texts(sources.cast(pl.String), targets.cast(pl.String))
    if texts.str.contains(r"[^\x00-\x7f]").any() and (composed := texts.str.normalize("NFC")).n_unique() < len(texts):
        # A name is the same whether or not its accents are characters of their own, as macOS stores them.
        merged, _, _ = number_texts(composed, composed)
        texts = composed.zip_with(composed.is_duplicated(), texts).filter(composed.is_first_distinct())
        first, second = merged[first], merged[second]
    return Edges(first, second, weights, texts.to_numpy(), notes + oddities(texts, "vertices"))


def listed_names(texts: list[str]) -> np.ndarray:
    """Return a file's own list of distinct vertices, in its order."""
    return integers_if_all(pl.Series(texts, dtype=pl.String)).to_numpy(writable=True)


def oddities(texts: pl.Series, plural: str) -> list[str]:
    """Return notes on distinct names that may be typing errors."""
    folded = texts.str.normalize("NFKC") if texts.str.contains(r"[^\x00-\x7f]").any() else texts
    folded = folded.str.to_lowercase().str.strip_suffix(".0").str.strip_chars_end(".\x00")
    notes = []
    if folded.n_unique() < len(texts):
        first, second = texts.filter(folded == folded.filter(folded.is_duplicated())[0])[:2]
        notes.append(f"Names count as written, so {quoted(first)} and {quoted(second)} are different {plural}.")
    if (
        0
        < 3 * len(words := texts.filter(texts.cast(pl.Float64, strict=False).is_finite().fill_null(False).not_()))
        < len(texts)
    ):
        notes.append(f"Most {plural} are named by numbers, but not {examples(words)}.")
    return notes
