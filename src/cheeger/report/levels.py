"""What the page knows of a hierarchy: a row for each level. `assets/hierarchy.js` draws them."""

from typing import Any

import numpy as np

from cheeger.clustering.hierarchy import Hierarchy
from cheeger.clustering.result import Clustering
from cheeger.report.findings import cluster_tones


def tree_rows(tree: Hierarchy, results: list[Clustering]) -> list[dict[str, Any]]:
    """Return each level's figures, and a bar for each of its clusters, which lies within the bar of its parent."""
    order = np.lexsort(tree.levels[::-1])
    order = order[tree.levels[0][order] >= 0]
    rows = []
    for i, result in enumerate(results):
        bars = {
            "start": np.unique(result.labels[order], return_index=True)[1],
            "size": result.sizes,
            "tone": cluster_tones(result),
        }
        low, high = tree.resolutions[i].tolist()
        figures = {"k": result.k, "modularity": float(tree.modularity[i]), "stability": float(tree.stability[i])}
        rows.append(
            figures | {"resolution": [low, high if high < np.inf else None], "default": i == tree.default} | bars
        )
    return rows


def candidate_rows(result: Clustering) -> list[dict[str, Any]]:
    """Return the levels among which `partition` chose, or none if it had no choice to make."""
    choice = result.details.get("k_choice", {})
    if "evidence" not in choice or len(choice["candidates"]) < 2:  # A result of 0.1.0 came from no hierarchy.
        return []
    rows = [candidate | {"default": i == 0} for i, candidate in enumerate(choice["candidates"])]
    return sorted(rows, key=lambda row: row["resolution"][0])
