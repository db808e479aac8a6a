"""Cluster graphs and prove how good each cluster is.

Names load on first use, so that `import cheeger` and `cheeger --help` do not wait for NumPy and Numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_MODULES = {
    "clustering.audit": ["audit"],
    "clustering.compare": ["Comparison", "compare"],
    "clustering.decompose": ["decompose"],
    "clustering.expander": ["expander_partition"],
    "clustering.hierarchy": ["Hierarchy", "hierarchy"],
    "clustering.partition": ["partition"],
    "clustering.repair": ["repair"],
    "clustering.result": ["Clustering"],
    "clustering.review": ["ReviewQueue", "review_queue"],
    "clustering.scan": ["PhiScan", "scan_phi"],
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
    "io.networks": ["write_graph"],
    "io.read": ["read_graph"],
    "io.saved": ["load_result", "save_result"],
    "linalg.resistance": ["effective_resistance"],
    "linalg.solver": ["Solver", "solve"],
    "linalg.spectrum": ["fiedler", "rayleigh_quotient", "spectrum"],
    "report.page": ["write_report"],
    "runtime.threads": ["thread_limit"],
    "verification": ["verify"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from cheeger import distributed as distributed
    from cheeger.clustering.audit import audit as audit
    from cheeger.clustering.compare import Comparison as Comparison
    from cheeger.clustering.compare import compare as compare
    from cheeger.clustering.decompose import decompose as decompose
    from cheeger.clustering.expander import expander_partition as expander_partition
    from cheeger.clustering.hierarchy import Hierarchy as Hierarchy
    from cheeger.clustering.hierarchy import hierarchy as hierarchy
    from cheeger.clustering.partition import partition as partition
    from cheeger.clustering.repair import repair as repair
    from cheeger.clustering.result import Clustering as Clustering
    from cheeger.clustering.review import ReviewQueue as ReviewQueue
    from cheeger.clustering.review import review_queue as review_queue
    from cheeger.clustering.scan import PhiScan as PhiScan
    from cheeger.clustering.scan import scan_phi as scan_phi
    from cheeger.cuts.balanced import balanced_cut as balanced_cut
    from cheeger.cuts.improve import improve_cut as improve_cut
    from cheeger.cuts.local import local_cut as local_cut
    from cheeger.cuts.local_spectral import improvement_bound as improvement_bound
    from cheeger.cuts.local_spectral import local_spectral as local_spectral
    from cheeger.cuts.measures import conductance as conductance
    from cheeger.cuts.measures import h_value as h_value
    from cheeger.cuts.result import Cut as Cut
    from cheeger.cuts.separator import balanced_separator as balanced_separator
    from cheeger.cuts.sparsest import sparsest_cut as sparsest_cut
    from cheeger.cuts.sparsest import sweep_cut as sweep_cut
    from cheeger.errors import ConvergenceError as ConvergenceError
    from cheeger.graph.core import Graph as Graph
    from cheeger.io.labels import read_labels as read_labels
    from cheeger.io.labels import write_labels as write_labels
    from cheeger.io.networks import write_graph as write_graph
    from cheeger.io.read import read_graph as read_graph
    from cheeger.io.saved import load_result as load_result
    from cheeger.io.saved import save_result as save_result
    from cheeger.linalg.resistance import effective_resistance as effective_resistance
    from cheeger.linalg.solver import Solver as Solver
    from cheeger.linalg.solver import solve as solve
    from cheeger.linalg.spectrum import fiedler as fiedler
    from cheeger.linalg.spectrum import rayleigh_quotient as rayleigh_quotient
    from cheeger.linalg.spectrum import spectrum as spectrum
    from cheeger.report.page import write_report as write_report
    from cheeger.runtime.threads import thread_limit as thread_limit
    from cheeger.verification import verify as verify
else:

    def __getattr__(name: str) -> Any:
        if name in ("anndata", "distributed", "plot", "sklearn"):
            return importlib.import_module(f"cheeger.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'cheeger' has no attribute {name!r}")
        globals()[name] = value = getattr(importlib.import_module(f"cheeger.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
