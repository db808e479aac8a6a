"""A clustering in words and as a table, for the terminal, the notebook and the report."""

import decimal
import html
import math
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cheeger.clustering.verdicts import VERDICTS
from cheeger.graph.core import Graph
from cheeger.graph.wording import counted

if TYPE_CHECKING:
    from cheeger.clustering.result import Clustering

_DOWN = decimal.Context(prec=3, rounding=decimal.ROUND_FLOOR)
_UP = decimal.Context(prec=3, rounding=decimal.ROUND_CEILING)
_LONGEST_NAME = 40
_NAMED = 8  # Clusters that split.
_CUT_WIDTH = 32  # Characters of vertex names in a row of the table.


def rounded_down(value: float) -> str:
    """Return a lower bound in three digits that is still a lower bound, or "-" for NaN.

    >>> rounded_down(2 / 3), rounded_up(1 / 3), rounded_up(0.1)
    ('0.666', '0.334', '0.1')
    """
    return _rounded(value, _DOWN)


def rounded_up(value: float) -> str:
    """Return an upper bound in three digits that is still an upper bound."""
    return _rounded(value, _UP)


def _rounded(value: float, context: decimal.Context) -> str:
    return "-" if math.isnan(value) else f"{float(context.create_decimal(repr(float(value)))):.3g}"


def shown_name(name: Hashable) -> str:
    """Return a name that fits on one line and holds no control characters."""
    text = str(name)
    text = text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 3] + "..."
    return text if text.isprintable() else repr(text)


def is_weighted(graph: Graph) -> bool:
    """Whether any edge has a weight other than 1. Otherwise the weakest links are not worth showing."""
    return graph.derived("weighted", lambda: bool((graph.csr.weights != 1 / graph.unit).any()))


def worst_first(result: "Clustering") -> np.ndarray:
    """Return the clusters that split first, and otherwise by their weakest cut and size. Certified ones come last."""
    certified = np.zeros(result.k, bool) if result.threshold is None else result.inside_lower >= result.threshold
    return np.lexsort((-result.sizes, result.inside_upper, result.verdicts != "splits", certified))


def summary_lines(result: "Clustering") -> list[str]:
    """Return what a reader must know about `result`, one sentence or two a line. The first line has the verdicts."""
    lines = [_verdicts(result), _guarantee(result), *_extremes(result)] if result.k else ["There are no clusters."]
    if result.unassigned:
        lines.append(f"Unassigned (label -1): {counted(result.unassigned, 'vertex')}.")
    if result.k:
        skipped = "Certificates were skipped, so there are no lower bounds."
        lines.append(certainty(result.failure_probability) if result.has_certificates else skipped)
    if result.min_side:
        lines.append(f"Only cuts with {100 * result.min_side:.3g}% of a cluster's volume on each side count.")
    if result.keep_degrees:
        lines.append("Inside conductance is measured with the degrees of the whole graph.")
    return [*lines, *filter(None, [result.graph.origin]), *result.notes]


def verdict_counts(counts: Mapping[str, int]) -> str:
    """Return the sentence that opens a summary.

    >>> verdict_counts({"sound": 3, "splits": 2})
    '5 clusters: 3 sound, 2 split.'
    """
    words = {"splits": "split"} if counts.get("splits") != 1 else {}
    parts = [f"{counts[verdict]:,} {words.get(verdict, verdict)}" for verdict in VERDICTS if counts.get(verdict)]
    return f"{counted(sum(counts.get(verdict, 0) for verdict in VERDICTS), 'cluster')}: {', '.join(parts)}."


def _verdicts(result: "Clustering") -> str:
    line = verdict_counts(Counter(result.verdicts.tolist()))
    if len(splitting := np.flatnonzero(result.verdicts == "splits")):
        splitting = splitting[np.argsort(-result.sizes[splitting], kind="stable")]
        names = ", ".join(map(shown_name, result.cluster_names[splitting[:_NAMED]].tolist()))
        more = f" and {len(splitting) - _NAMED:,} more" if len(splitting) > _NAMED else ""
        line += f" A sparse cut splits {'cluster' if len(splitting) == 1 else 'clusters'} {names}{more}."
    return line


def _guarantee(result: "Clustering") -> str:
    every = "The one cluster" if result.k == 1 else f"Each of the {result.k:,} clusters"

    def some(count: int, what: str) -> str:
        return f"{count:,} of {counted(result.k, 'cluster')} {'is' if count == 1 else 'are'} {what}"

    if result.threshold is not None:
        status, level = result.status, f"{result.threshold:.15g}"
        weak, undecided = int((status == "weak").sum()), int((status == "undecided").sum())
        certified = result.k - weak - undecided
        if weak:
            verdict = some(weak, f"weak, with a cut of conductance below {level} inside")
            return f"{verdict}; {certified:,} certified, {undecided:,} undecided."
        if undecided:
            verdict = some(undecided, f"undecided: no cut below {level} was found inside, but none is ruled out")
            return f"{verdict}; {certified:,} certified, none weak."
        return f"{every} is certified: no cut inside it has conductance below {level}."
    if disconnected := int((result.inside_upper == 0).sum()):
        return some(disconnected, "disconnected.")
    if result.min_side:
        return f"No cut that counts has conductance below {rounded_down(result.inside_lower.min())}."
    if not (least := result.inside_lower.min()) > 0:
        return f"{every} is connected."
    return f"{every} is connected, and no cut inside it has conductance below {rounded_down(least)}."


def _extremes(result: "Clustering") -> list[str]:
    lines = []
    if result.brackets.side.any():
        has_cut = np.bincount(result.labels[result.brackets.side], minlength=result.k) > 0
        i = np.lexsort((-result.sizes, result.inside_upper, ~has_cut))[0]
        proof = ", which is proved optimal" if result.inside_upper[i] > 0 and result.weakest_cut(i).optimal else ""
        lines.append(
            f"The weakest cut found is in cluster {shown_name(result.cluster_names[i])}: it separates "
            f"{result.weakest_cut(i).size:,} of {result.sizes[i]:,} vertices at conductance "
            f"{rounded_up(result.inside_upper[i])}{proof}."
        )
    if is_weighted(result.graph) and (connected := result.weakest_link > 0).any():
        i = np.where(connected, result.weakest_link, np.inf).argmin()
        ends = " and ".join(map(shown_name, result.graph.names[result.weakest_link_ends[i]].tolist()))
        lines.append(
            f"The weakest link is in cluster {shown_name(result.cluster_names[i])}: it hangs on a weight of "
            f"{rounded_down(result.weakest_link[i])}, between {ends}."
        )
    if result.k and result.outside[i := result.outside.argmax()] > 0:
        name, percent = shown_name(result.cluster_names[i]), 100 * result.outside[i]
        lines.append(f"Cluster {name} leaks most: {percent:.3g}% of its volume leads outside.")
    return lines


def certainty(failure_probability: float) -> str:
    if failure_probability == 0:
        return "All lower bounds were proved without randomness."
    return f"The chance that any lower bound is wrong is at most {rounded_up(failure_probability)}."


class ClusterTable(NamedTuple):
    """Cells are plain text. `footer` counts the clusters that were left out, and is empty if there are none."""

    headers: tuple[str, ...]
    numeric: tuple[bool, ...]  # Per column: align it to the right.
    rows: list[tuple[str, ...]]
    footer: str

    @classmethod
    def of_worst(
        cls, headers: tuple[str, ...], numeric: tuple[bool, ...], rows: list[tuple[str, ...]], total: int
    ) -> "ClusterTable":
        """Return the table of the first `rows` among `total` clusters."""
        left_out = total - len(rows)
        return cls(headers, numeric, rows, f"... and {counted(left_out, 'more cluster')}" if left_out else "")

    def to_text(self) -> str:
        table = [self.headers, *self.rows]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        layout = "  ".join(f"{{:{'<>'[right]}{width}}}" for right, width in zip(self.numeric, widths, strict=True))
        return "\n".join([*(layout.format(*row).rstrip() for row in table), self.footer]).rstrip()

    def to_html(self) -> str:
        def line(tag: str, row: tuple[str, ...]) -> str:
            cells = (
                f'<{tag} style="text-align: {"right" if right else "left"}">{html.escape(cell)}</{tag}>'
                for cell, right in zip(row, self.numeric, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        footer = f"<p>{html.escape(self.footer)}</p>" if self.footer else ""
        return f"<table><thead>{line('th', self.headers)}</thead><tbody>{body}</tbody></table>{footer}"


def cluster_table(result: "Clustering", limit: int | None = 20) -> ClusterTable:
    """Return the `limit` worst clusters, or all for None. Lower bounds are rounded down and upper bounds up."""
    shown = worst_first(result)[:limit]
    figures = {
        "size": [f"{size:,}" for size in result.sizes[shown].tolist()],
        "outside": [f"{value:.3g}" for value in result.outside[shown].tolist()],
        "inside lower": list(map(rounded_down, result.inside_lower[shown].tolist())),
        "inside upper": list(map(rounded_up, result.inside_upper[shown].tolist())),
    }
    if is_weighted(result.graph):
        figures["weakest link"] = list(map(rounded_down, result.weakest_link[shown].tolist()))
    columns = {"cluster": list(map(shown_name, result.cluster_names[shown].tolist())), **figures}
    columns["verdict"] = result.verdicts[shown].tolist()
    if result.threshold is not None:
        columns["status"] = result.status[shown].tolist()
    columns["weakest cut"] = [_listed(result.graph.names, result.weakest_cut(i).vertices) for i in shown]
    numeric = tuple(header in figures for header in columns)
    return ClusterTable.of_worst(tuple(columns), numeric, list(zip(*columns.values(), strict=True)), result.k)


def _listed(names: np.ndarray, vertices: np.ndarray) -> str:
    listed: list[str] = []
    for vertex in vertices:
        name = shown_name(names[vertex])
        if listed and len(", ".join([*listed, name])) > _CUT_WIDTH:
            return f"{', '.join(listed)} and {len(vertices) - len(listed):,} more"
        listed.append(name)
    return ", ".join(listed) or "-"
