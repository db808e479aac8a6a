"""Finding clusters on Dask: contract the graph until it fits on one worker, search there, and carry the labels back."""

import numpy as np

from cheeger.distributed.coarsest import Selection, Wish, search_contracted, search_whole
from cheeger.distributed.contraction import Round, contract, project
from cheeger.distributed.moves import move_vertices
from cheeger.distributed.numbering import Numbered, name_labels, number_vertices
from cheeger.distributed.pipeline import Run
from cheeger.distributed.reconnect import reconnect
from cheeger.distributed.shards import Shard, Stages
from cheeger.distributed.workers import flat
from cheeger.graph.wording import counted

_BYTES_PER_ARC = 110  # At the peak of the search, as is the next.
_BYTES_PER_VERTEX = 600
_NAME_COPIES = 3
_SAMPLED_ARCS = 32  # Once each vertex has room for this many, arcs are sampled and no round follows.
_BRANCHES = 8  # Groups stay this many times finer than the clusters that are asked for...
_FEWEST_GROUPS = 64  # ...and there are enough of them to choose from.
_STALLED = 0.7  # A round that keeps more than this share of the vertices lowers the density for the next.
_MOST_STALLS = 8  # By then the density has fallen by 10^21.
_SWEEPS_BACK = 2
_BYTES_PER_MEMBER = 200  # While a cluster's pieces are found, with room for other clusters in its bucket.


def find_clusters(run: Run, wish: Wish) -> tuple[list[str], list[str]]:
    """Return the paths of the labels, dealt by vertex, and notes."""
    numbered = number_vertices(run)
    stages = Stages(run.workers, run.plan.exchange, "Searching for clusters")
    vertices = sum(shard.n for shard in numbered.shards)
    needed = _BYTES_PER_VERTEX * vertices + _BYTES_PER_ARC * _arcs(numbered.shards) + _NAME_COPIES * numbered.name_bytes
    if needed <= run.workers.capacity:
        labels, found = search_whole(stages, numbered, wish)
        notes = found.notes
    else:
        labels, notes = _through_contractions(stages, numbered, wish)
    return flat(stages.on_shards(name_labels, zip(numbered.names, labels, strict=True))), notes


def _through_contractions(stages: Stages, numbered: Numbered, wish: Wish) -> tuple[list[str], list[str]]:
    capacity = stages.workers.capacity
    most_groups = capacity / (_BYTES_PER_VERTEX + _SAMPLED_ARCS * _BYTES_PER_ARC)
    rounds, shards = _contract_to_fit(stages._replace(title="Contracting the graph"), numbered, most_groups, wish)
    groups = _linked(shards)
    room = (capacity - _BYTES_PER_VERTEX * groups) / _BYTES_PER_ARC
    selection = Selection(
        least_mass=sum(shard.volume for shard in shards) / most_groups,
        arcs_per_vertex=np.inf if _arcs(shards) <= room else room / groups / 2,  # Either end may keep an edge.
    )
    labels, found = search_contracted(stages, shards, selection, numbered.typical_weight, wish)

    stages = stages._replace(title="Carrying the clusters back")
    for round_ in reversed(rounds):
        state = project(stages, round_, labels)
        state = move_vertices(stages, round_.shards, state, found.density, _SWEEPS_BACK, wish.seed)
        labels = [own.labels for own in state]
    huge = np.flatnonzero(_BYTES_PER_MEMBER * found.sizes > capacity)
    labels = reconnect(stages._replace(title="Connecting the clusters"), numbered.shards, labels, huge)
    note = f"The search ran on {counted(sum(shard.n for shard in shards), 'group')} of vertices"
    note += ", with a sample of the edges between them" if np.isfinite(selection.arcs_per_vertex) else ""
    return labels, [f"{note}, after {counted(len(rounds), 'round')} of contraction.", *found.notes]


def _contract_to_fit(
    stages: Stages, numbered: Numbered, most_groups: float, wish: Wish
) -> tuple[list[Round], list[Shard]]:
    shards = numbered.shards
    volume = sum(shard.volume for shard in shards)
    # At this density, one chance edge does not join two groups that are as large as they need to be.
    density = numbered.typical_weight * (most_groups / volume) ** 2
    density = max(density, max(_FEWEST_GROUPS, _BRANCHES * (wish.k or wish.resolution or 1)) / volume)
    rounds: list[Round] = []
    stalls = 0
    while stalls <= _MOST_STALLS:
        round_, coarser = contract(stages, shards, density, wish.seed + len(rounds))
        rounds.append(round_)
        fits = _BYTES_PER_VERTEX * _linked(coarser) + _BYTES_PER_ARC * _arcs(coarser) <= stages.workers.capacity
        if fits or _linked(coarser) <= most_groups:
            return rounds, coarser
        if _linked(coarser) > _STALLED * _linked(shards):
            stalls += 1
            density /= 4**stalls
        shards = coarser
    raise MemoryError(f"the graph does not contract below {_linked(shards):,} vertices; give the workers more memory")


def _linked(shards: list[Shard]) -> int:
    return sum(shard.linked for shard in shards)


def _arcs(shards: list[Shard]) -> int:
    return sum(shard.arc_count for shard in shards)
