"""The sizes that we refuse, before any memory is spent on them."""

import psutil

MAX_VERTICES = 500_000_000
MAX_EDGES = 2_000_000_000  # Both directions of every edge must be numbered in 32 bits.
MAX_CLUSTERS = 1_000_000

_ALWAYS_FITS = 64 << 20  # Asking the system would cost more than a small job does.


def require_graph_size(vertices: int, edges: int, what: str = "the graph") -> None:
    """Raise `ValueError` for a size past the stated limits, and `MemoryError` for one that this machine cannot hold."""
    if vertices > MAX_VERTICES:
        raise ValueError(f"{what} has {vertices:,} vertices; the limit is {MAX_VERTICES:,}")
    if edges > MAX_EDGES:
        raise ValueError(f"{what} has {edges:,} edges; the limit is {MAX_EDGES:,}")
    require_memory(40 * vertices + 24 * edges, f"{what} (vertices: {vertices:,}, edges: {edges:,})")


def require_memory(size: float, what: str, remedy: str = "use a machine with more memory") -> None:
    """Raise `MemoryError` unless about `size` more bytes can be allocated."""
    if size > _ALWAYS_FITS and size > (free := _free_memory()):
        raise MemoryError(f"{what} needs about {size / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB is free; {remedy}")


def _free_memory() -> int:
    free = psutil.virtual_memory().available
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            free = min(free, cap - process.memory_info().vms)
    return max(free, 0)
