"""The `Cut` that every cut-finding function returns."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cheeger.cuts.tighten import OPTIMAL
from cheeger.graph.core import Graph


@dataclass(frozen=True, eq=False)
class Cut:
    """One side of a cut, with its conductance and a lower bound on the optimum of the problem that was asked.

    `lower_bound` is NaN if certificates were skipped. It is wrong with probability at most `failure_probability`,
    which is 0 when the bound was proved without randomness.
    """

    graph: Graph = field(repr=False)
    vertices: np.ndarray  # Sorted positions, so that a local cut costs nothing per vertex of the graph.
    conductance: float
    lower_bound: float = math.nan
    failure_probability: float = 0.0

    @cached_property
    def mask(self) -> np.ndarray:
        """One boolean per vertex of the graph."""
        mask = np.zeros(self.graph.n, bool)
        mask[self.vertices] = True
        return mask

    @property
    def members(self) -> np.ndarray:
        """The names of the vertices on this side."""
        return self.graph.names[self.vertices]

    @property
    def size(self) -> int:
        return len(self.vertices)

    @property
    def volume(self) -> float:
        """The sum of the members' degrees in the whole graph."""
        return float(self.graph.csr.mass[self.vertices].sum()) * self.graph.unit

    @property
    def optimal(self) -> bool:
        """Whether the lower bound meets the conductance, to one part in a million."""
        return bool(self.conductance <= self.lower_bound * (1 + OPTIMAL))

    def __repr__(self) -> str:
        bound = "" if math.isnan(self.lower_bound) else f", optimum at least {self.lower_bound:.4g}"
        bound = ", proved optimal" if self.optimal else bound
        text = f"<Cut: {self.size:,} of {self.graph.n:,} vertices, conductance {self.conductance:.4g}{bound}>"
        return "\n".join(filter(None, [text, self.graph.origin]))
