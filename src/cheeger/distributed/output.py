"""The output folder, which changes only when a job has succeeded, and the summary of what it holds."""

import contextlib
import json
import os
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from cheeger.clustering.summary import ClusterTable, certainty, rounded_down, rounded_up, shown_name, verdict_counts
from cheeger.distributed.storage import locate, move_together
from cheeger.graph.wording import counted, examples

_FORMAT = "cheeger-parquet-result"
_TABLES = ("clusters", "vertices")
_SUMMARY = "summary.json"
_SCRATCH = "_scratch-"


@dataclass(frozen=True, repr=False)
class ParquetResult:
    """What a job found. The tables themselves are in the folders `clusters_path` and `vertices_path`."""

    clusters_path: str
    vertices_path: str
    k: int
    threshold: float | None
    verdicts: dict[str, int]  # How many clusters have each verdict.
    certified: int  # These three are 0 without a threshold.
    weak: int
    undecided: int
    disconnected: int
    too_large: list[Any]  # The given clusters that no worker could hold. They have no bounds.
    unassigned: int
    failure_probability: float
    notes: list[str]
    worst: list[dict[str, Any]]  # The rows of the 20 worst clusters.

    def lines(self) -> list[str]:
        """Return the summary in sentences, the verdict first."""
        found = f"{self.disconnected:,} disconnected"
        if self.threshold is not None:
            found = f"{self.certified:,} certified at {self.threshold:.15g}, "
            found += f"{self.weak:,} weak, {self.undecided:,} undecided"
        lines = [f"{counted(self.k, 'cluster')}: {found}."]
        if any(self.verdicts.values()):
            lines.insert(0, verdict_counts(self.verdicts))
        if self.too_large:
            count, names = counted(len(self.too_large), "cluster"), examples(self.too_large)
            lines.append(f"Not checked, as too large for a worker: {count} ({names}); give the workers more memory.")
        if self.unassigned:
            lines.append(f"Unassigned: {counted(self.unassigned, 'vertex')}.")
        return [*lines, certainty(self.failure_probability), *self.notes]

    def table(self) -> ClusterTable:
        """Return the worst clusters, for printing."""
        formats: dict[str, Any] = {"cluster": shown_name, "size": "{:,}".format, "outside": "{:.3g}".format}
        formats |= {"inside_lower": rounded_down, "inside_upper": rounded_up, "verdict": str}
        formats |= {} if self.threshold is None else {"status": str}
        return ClusterTable(
            tuple(key.replace("_", " ") for key in formats),
            tuple(key not in ("cluster", "verdict", "status") for key in formats),
            [tuple(show(row[key]) for key, show in formats.items()) for row in self.worst],
            f"All clusters are in {self.clusters_path}, and their vertices in {self.vertices_path}.",
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the summary in values that JSON can hold."""
        return json.loads(json.dumps({"format": _FORMAT, "version": 1, **asdict(self)}, default=bytes.hex))

    def __repr__(self) -> str:
        return "\n".join([*self.lines(), "", self.table().to_text()])


class Output:
    def __init__(self, location: str | os.PathLike[str], inputs: list[str]) -> None:
        self.place = os.fspath(location).rstrip("/")
        self.filesystem, self.root = locate(location)
        self.scratch = f"{self.root}/{_SCRATCH}{uuid.uuid4().hex}"
        if self.filesystem.isfile(self.root):
            raise ValueError(f"{self.place} is a file; the output is a folder")
        self._earlier = [name for name in (*_TABLES, _SUMMARY) if self.filesystem.exists(f"{self.root}/{name}")]
        if self._earlier and not self._is_ours():
            raise ValueError(
                f"{self.place} already holds {self._earlier[0]}, which we did not write; name a new folder"
            )
        replaced = tuple(os.path.realpath(f"{self.root}/{name}") + os.sep for name in _TABLES)
        if any(os.path.realpath(path).startswith(replaced) for path in inputs):
            raise ValueError(f"the output would replace its own input in {self.place}; name a new folder")

    def _is_ours(self) -> bool:
        return _SUMMARY in self._earlier and _FORMAT.encode() in self.filesystem.head(f"{self.root}/{_SUMMARY}", 100)

    @contextlib.contextmanager
    def drafting(self) -> Iterator[None]:
        new = not self.filesystem.exists(self.root)
        self.filesystem.makedirs(self.scratch)
        self.filesystem.touch(f"{self.scratch}/open")  # Object stores have no empty folders.
        try:
            yield
        finally:
            for _ in range(3):  # After a failure, a task that is still running may add a file meanwhile.
                with contextlib.suppress(OSError):
                    self.filesystem.rm(self.scratch, recursive=True)
            with contextlib.suppress(OSError):
                if new and not self.filesystem.ls(self.root):
                    self.filesystem.rmdir(self.root)

    def commit(self, clusters: list[str], vertices: list[str], result: ParquetResult) -> None:
        summary = f"{self.scratch}/{_SUMMARY}"
        self.filesystem.pipe_file(summary, json.dumps(result.to_dict(), indent=1).encode())
        old = [path for name in reversed(self._earlier) for path in self.filesystem.find(f"{self.root}/{name}")]
        moves = [(path, f"{self.scratch}/old-{number}") for number, path in enumerate(old)]
        for table, parts in zip(_TABLES, (clusters, vertices), strict=True):
            moves += [(path, f"{self.root}/{table}/part-{number:06}.parquet") for number, path in enumerate(parts)]
        # The summary goes first and comes last, and so marks the tables as complete.
        moves.append((summary, f"{self.root}/{_SUMMARY}"))
        move_together(self.filesystem, [f"{self.root}/{table}" for table in _TABLES], moves)
