"""A graph in a few figures."""

from typing import Any, NamedTuple

import numpy as np

from cheeger.graph.core import Graph
from cheeger.graph.wording import counted, examples


class Facts(NamedTuple):
    vertices: int
    edges: int
    self_loops: int
    components: int
    largest_component: int
    isolated_vertices: int
    total_weight: float  # This and the next two leave self-loops out.
    min_weight: float
    max_weight: float
    min_degree: float
    median_degree: float
    max_degree: float
    first_names: list[Any]

    def lines(self) -> list[str]:
        pieces = (
            f"The graph has {counted(self.components, 'component')}: the largest holds "
            f"{counted(self.largest_component, 'vertex')}, and {self.isolated_vertices:,} "
            f"{'is' if self.isolated_vertices == 1 else 'are'} isolated."
        )
        weights = (
            f"Weights run from {self.min_weight:.6g} to {self.max_weight:.6g} and add up to {self.total_weight:,.12g}."
        )
        return [
            "The graph is connected." if self.components == 1 else pieces,
            *(
                []
                if self.edges == 0
                else ["Every edge has weight 1."]
                if self.min_weight == self.max_weight == 1
                else [weights]
            ),
            f"Degrees run from {self.min_degree:.6g} to {self.max_degree:.6g}, with median {self.median_degree:.6g}.",
            f"Names begin {examples(self.first_names)}.",
        ]


def facts(graph: Graph) -> Facts:
    sizes, weights = np.bincount(graph.components.labels), graph.csr.weights if graph.m else np.zeros(1)
    total, lightest, heaviest = (
        float(value * graph.unit) for value in (weights.sum() / 2, weights.min(), weights.max())
    )
    least, median, most = np.quantile(graph.degrees, [0, 0.5, 1]).tolist()
    return Facts(
        graph.n, graph.m, int(np.count_nonzero(graph.loops)), len(sizes), int(sizes.max()), int((sizes == 1).sum()),
        total, lightest, heaviest, least, median, most, graph.names[:5].tolist(),
    )  # fmt: skip
