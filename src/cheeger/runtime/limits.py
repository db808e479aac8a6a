"""The sizes that we refuse, before any memory is spent on them."""

import contextlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

MAX_VERTICES = 500_000_000
MAX_EDGES = 2_000_000_000  # Both directions of every edge must be numbered in 32 bits.
MAX_CLUSTERS = 1_000_000

_ALWAYS_FITS = 64 << 20  # Asking the system would cost more than a small job does.
_MEMBERSHIPS = Path("/proc/self/cgroup")
_CONTROL_GROUPS = Path("/sys/fs/cgroup")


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
    free = min([psutil.virtual_memory().available, *_free_in_control_groups()])
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            free = min(free, cap - process.memory_info().vms)
    return max(free, 0)


def _free_in_control_groups() -> Iterator[int]:
    """Yield what is left under each limit that a Linux container or a batch scheduler has set on this process."""
    memberships = _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else []
    for membership in memberships:
        _, controllers, name = membership.split(":", 2)
        if not controllers:  # Version 2.
            files = "memory.max", "memory.current", ""
        elif "memory" in controllers.split(","):
            files = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"
        else:
            continue
        group = PurePosixPath(name.lstrip("/"))
        for ancestor in (group, *group.parents):
            # A container may see its own group as the root and none below. A group without a limit says "max".
            with contextlib.suppress(OSError, ValueError):
                yield _free_in_group(_CONTROL_GROUPS / controllers / ancestor, *files)


def _free_in_group(folder: Path, limit_file: str, usage_file: str, prefix: str) -> int:
    limit = int((folder / limit_file).read_text())
    usage = int((folder / usage_file).read_text())
    counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
    # Cached files count as used, but give way when the memory is needed.
    cached = sum(int(counts.get(prefix + kind, 0)) for kind in ("active_file", "inactive_file"))
    return limit - usage + cached
