"""Why `partition` chose its number of clusters, in words and in values."""

from typing import Any

import numpy as np

from cheeger.clustering.search import Search
from cheeger.clustering.vote import KEPT_MODULARITY, Defaults
from cheeger.graph.wording import counted


def explain_default(search: Search, k: int, modularity: float) -> tuple[str, dict[str, Any]]:
    """Return a note for the summary and `details["k_choice"]`, given the final k and modularity."""
    volume = search.volumes.sum()
    candidates: list[dict[str, Any]] = [
        {
            "k": level.k,
            "modularity": level.modularity,
            "stability": level.stability,
            "resolution": [level.lowest * volume, level.highest * volume if np.isfinite(level.highest) else None],
        }
        for level in search.levels
    ]
    candidates[0] |= {"k": k, "modularity": modularity}
    found, subject = largest_component(search)

    sentences = [f"Chose {counted(k, 'cluster')}" + (f", with modularity {modularity:.2f}." if k > 1 else ".")]
    if np.count_nonzero(search.volumes) > 1:
        sentences.append("Each component was judged by itself.")
    if found.divided:
        sentences += [_why_this_level(found, candidates[0], subject), doubt(found, subject)]
    else:
        sentences.append(why_whole(found, subject))
    if others := sorted(candidate["k"] for candidate in candidates[1:]):
        sentences.append(f"The hierarchy has other levels, from about {others[0]:,} to {others[-1]:,} clusters.")
    evidence = "none" if not found.divided else "strong" if found.convincing else "weak"
    return " ".join(filter(None, sentences)), {"evidence": evidence, "candidates": candidates}


def largest_component(search: Search) -> tuple[Defaults, str]:
    """Return what was found for the largest component, and what to call it."""
    found = Defaults(*(values[search.largest] for values in search.defaults))
    return found, "the largest component" if np.count_nonzero(search.volumes) > 1 else "the graph"


def _why_this_level(found: Defaults, level: dict[str, Any], subject: str) -> str:
    rivals = f"at least {KEPT_MODULARITY:.0%} of the highest modularity"
    if found.modularity < KEPT_MODULARITY * found.best_modularity:
        rivals += ", or the most evidence against chance"
    return (
        f"Of the levels of {subject} that have {rivals}, this one agrees best with the stable levels at all "
        f"resolutions. Its own stability is {level['stability']:.2f}."
    )


def doubt(found: Defaults, subject: str) -> str:
    """Return a warning if one component's clusters could be chance, and otherwise nothing."""
    if found.convincing:
        return ""
    return (
        f"The evidence is weak: a quick search finds modularity {found.quick_modularity:.2f} in {subject}, and "
        f"{found.random_modularity:.2f} in a randomly rewired copy."
    )


def why_whole(found: Defaults, subject: str) -> str:
    """Return why one component was not divided."""
    if not found.best_modularity > 0:
        return f"The search found no division of {subject} that has positive modularity."
    return (
        f"The search found no sparse cut in {subject}, which is no more modular than chance: a quick search finds "
        f"modularity {found.quick_modularity:.2f} in it, and {found.random_modularity:.2f} in a randomly rewired copy."
    )
