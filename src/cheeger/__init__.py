"""Cluster graphs and prove how good each cluster is.

Names load on first use, so that `import cheeger` and `cheeger --help` do not wait for NumPy and Numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_MODULES = {
    "clustering.audit": ["audit"],
    "clustering.decompose": ["decompose", "repair"],
    "clustering.expander": ["expander_partition"],
    "clustering.partition": ["partition"],
    "clustering.result": ["Clustering"],
    "cuts.balanced": ["balanced_cut"],
    "cuts.improve": ["improve_cut"],
    "cuts.local": ["local_cut"],
    "cuts.local_spectral": ["improvement_bound", "local_spectral"],
    "cuts.measures": ["conductance", "h_value"],
    "cuts.result": ["Cut"],
    "cuts.separator": ["balanced_separator"],
    "cuts.sparsest": ["sparsest_cut", "sweep_cut"],
    "errors": ["ConvergenceError"],
    "graph.core": ["Graph"],
    "io.labels": ["read_labels", "write_labels"],
    "io.read": ["read_graph"],
    "io.saved": ["load_result", "save_result"],
    "linalg.solver": ["Solver", "solve"],
    "linalg.spectrum": ["fiedler", "rayleigh_quotient", "spectrum"],
    "report.page": ["write_report"],
    "runtime.threads": ["thread_limit"],
    "verification": ["verify"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("anndata", "distributed", "plot", "sklearn"):
            return importlib.import_module(f"cheeger.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'cheeger' has no attribute {name!r}")
        globals()[name] = value = getattr(importlib.import_module(f"cheeger.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
