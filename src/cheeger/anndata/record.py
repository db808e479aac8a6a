"""What a call leaves in the AnnData: its columns, its figures and every parameter."""

import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from cheeger import __version__
from cheeger.anndata.categories import text_index
from cheeger.anndata.cells import Cells
from cheeger.clustering.result import Clustering
from cheeger.clustering.summary import summary_lines
from cheeger.clustering.verdicts import VERDICTS
from cheeger.runtime.arguments import whole_number

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

RandomState = int | np.random.RandomState | np.random.Generator | None

_LARGEST_SEED = 2**63 - 1


def all_arguments(function: Callable[..., Any], random_state: RandomState, **given: Any) -> dict[str, Any]:
    """Return every optional argument of `function`: the `given` ones, the seed, and the defaults of the others."""
    parameters = inspect.signature(function).parameters.values()
    defaults = {option.name: option.default for option in parameters if option.default is not option.empty}
    if unknown := [name for name in given if name not in defaults]:
        raise TypeError(f"{function.__name__}() has no option {unknown[0]!r}; see help(cheeger.{function.__name__})")
    if "seed" in given and random_state != 0:
        raise ValueError("give random_state or seed, not both: they are the same")
    if random_state is None or isinstance(random_state, np.random.RandomState | np.random.Generator):
        random_state = int.from_bytes((random_state or np.random.default_rng()).bytes(4))
    return defaults | {"seed": whole_number(random_state, "random_state", 0, _LARGEST_SEED)} | given


def parameters_of(method: str, key: str, cells: Cells, arguments: dict[str, Any]) -> dict[str, Any]:
    recorded = {"method": method, "version": __version__, "key_added": key} | cells.source | arguments
    recorded["random_state"] = recorded.pop("seed")
    if executor := recorded.get("executor"):
        recorded["executor"] = type(executor).__name__
    return recorded


def annotate(
    adata: "AnnData",
    copy: bool,
    key: str,
    cells: Cells,
    result: Clustering,
    column: "pd.Categorical",
    arguments: dict[str, Any],
) -> "Clustering | AnnData":
    import pandas as pd

    figures = {name: values for name, values in result.columns("cluster").items() if not name.startswith("cluster")}
    table = pd.DataFrame(figures, index=text_index(result.cluster_names.tolist()))
    table = table.astype({name: "category" for name in ("verdict", "status") if name in table})
    verdicts = np.full(adata.n_obs, -1)
    verdicts[cells.chosen] = np.append(pd.Categorical(result.verdicts, VERDICTS).codes, -1)[result.labels]
    measure = {"keep_degrees": result.keep_degrees, "min_side": result.min_side, "threshold": result.threshold}
    entry = {
        "clusters": table,
        "summary": "\n".join(summary_lines(result)),
        "failure_probability": result.failure_probability,
        "params": parameters_of(result.method, key, cells, measure | arguments),
    }
    columns = {key: column, f"{key}_verdict": pd.Categorical.from_codes(verdicts, VERDICTS)}
    target = store(adata.copy() if copy else adata, key, columns, entry)
    return target if copy else result


def store(adata: "AnnData", key: str, columns: dict[str, Any], entry: dict[str, Any]) -> "AnnData":
    """Write the columns and the entry, in place of all that an earlier call wrote under this key."""
    earlier = adata.uns.get(key)
    was_tree = isinstance(earlier, Mapping) and "levels" in earlier and "levels" in entry
    levels = list(earlier["levels"].index) if was_tree else []
    for name, values in columns.items():
        adata.obs[name] = values
    for name in levels:
        if name not in columns and name in adata.obs:
            del adata.obs[name]
    for name in (*columns, *levels):
        adata.uns.pop(f"{name}_colors", None)  # Scanpy's colours for the categories that were there before.
    adata.uns[key] = entry
    return adata
