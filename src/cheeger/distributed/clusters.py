"""Finding clusters on Dask: contract the graph until it fits on one worker, search there, and carry the labels back."""

from typing import NamedTuple

import numpy as np

from cheeger.distributed.coarsest import Selection, Wish, search_contracted, search_whole
from cheeger.distributed.contraction import Round, carry_back, contract, moved_groups
from cheeger.distributed.moves import Rule
from cheeger.distributed.numbering import Numbered, name_labels, number_vertices
from cheeger.distributed.pipeline import Run
from cheeger.distributed.reconnect import reconnect
from cheeger.distributed.regions import Aim, groups_within_regions
from cheeger.distributed.shards import Shard, Stages
from cheeger.graph.wording import counted
from cheeger.multilevel.louvain import is_blind

_BYTES_PER_ARC = 110  # At the peak of the search, as are the next two.
_BYTES_PER_VERTEX = 600
_NAME_COPIES = 3
_BYTES_PER_MEMBER = 200  # While a cluster's pieces are found, with room for other clusters in its bucket.
_SAMPLED_ARCS = 32  # Once each vertex has room for this many, arcs are sampled and no round follows.
_FINER = 8  # Groups stay this many times finer than the clusters that are asked for...
_FEWEST_GROUPS = 64  # ...and there are enough of them to choose from.
_FILLED = 0.7  # Of the groups that fit: the branches of regions leave the rest to vertices that were cut off.
_COOLING = 4
_STALLED = 0.7  # After a round that keeps more than this share of the vertices, the density falls faster.
_MOST_STALLS = 8  # By then the density has fallen by over 10^21.


class _Size(NamedTuple):
    """Vertices without arcs are whole components. Few of them go to the search, so they do not count."""

    vertices: int
    arcs: int

    @classmethod
    def of(cls, shards: list[Shard]) -> "_Size":
        return cls(sum(shard.linked for shard in shards), sum(shard.arc_count for shard in shards))

    @property
    def bytes(self) -> int:
        return _BYTES_PER_VERTEX * self.vertices + _BYTES_PER_ARC * self.arcs


def find_clusters(run: Run, wish: Wish) -> tuple[list[str], list[str]]:
    """Return the paths of the labels, dealt by vertex, and notes."""
    numbered = number_vertices(run)
    stages = Stages(run.workers, numbered.exchange, "Searching for clusters")
    whole = _Size.of(numbered.shards)._replace(vertices=sum(shard.n for shard in numbered.shards))
    if whole.bytes + _NAME_COPIES * sum(names.bytes for names in numbered.names) <= run.workers.capacity:
        labels, found = search_whole(stages, numbered, wish)
        notes = found.notes
    else:
        labels, notes = _through_contractions(stages, numbered, wish)
    return name_labels(run, numbered, labels), notes


def _through_contractions(stages: Stages, numbered: Numbered, wish: Wish) -> tuple[list[str], list[str]]:
    capacity = stages.workers.capacity
    most_groups = capacity / _Size(1, _SAMPLED_ARCS).bytes
    rounds, shards = _contract_to_fit(stages._replace(title="Contracting the graph"), numbered, most_groups, wish)
    size = _Size.of(shards)
    selection = Selection(sum(shard.volume for shard in shards) / most_groups, np.inf)
    note = f"The search ran on {counted(sum(shard.n for shard in shards), 'group')} of vertices"
    if size.bytes > capacity:
        room = (capacity / size.vertices - _BYTES_PER_VERTEX) / _BYTES_PER_ARC
        selection = selection._replace(arcs_per_vertex=room / 2)  # Either end may keep an edge.
        note += ", with a sample of the edges between them"
    labels, found = search_contracted(stages, shards, selection, numbered.typical_weight, wish)

    rule = Rule(found.density, wish.seed, keep_count=wish.k is not None)
    for round_ in reversed(rounds):
        labels = carry_back(stages._replace(title="Moving vertices"), round_, labels, rule)
    if not found.lumped:
        huge = np.flatnonzero(_BYTES_PER_MEMBER * found.sizes > capacity).tolist()
        labels = reconnect(stages._replace(title="Connecting the clusters"), numbered.shards, labels, huge)
    return labels, [f"{note}, after {counted(len(rounds), 'round')} of contraction.", *found.notes]


def _contract_to_fit(
    stages: Stages, numbered: Numbered, most_groups: float, wish: Wish
) -> tuple[list[Round], list[Shard]]:
    """Return the rounds, and the level that they end in."""
    capacity = stages.workers.capacity
    shards = numbered.shards
    volume = sum(shard.volume for shard in shards)
    # The density falls round by round. So a cluster comes together while it is still too dear to join two by chance.
    density = numbered.typical_weight * (sum(shard.n for shard in shards) / (2 * volume)) ** 2
    least = max(_FEWEST_GROUPS, _FINER * (wish.k or wish.resolution or 1)) / volume
    rounds: list[Round] = []
    stalls = 0
    while stalls <= _MOST_STALLS:
        density = max(density, least)
        round_ = Round(shards, moved_groups(stages, shards, density, wish.seed + len(rounds)))
        coarser = contract(stages, round_, density)
        before = _Size.of(shards)
        if not rounds and _looks_like_a_tree(before, _Size.of(coarser)):
            aim = Aim(_FILLED * most_groups, capacity / _BYTES_PER_ARC)
            round_ = Round(shards, groups_within_regions(stages, shards, aim, wish.seed))
            coarser = contract(stages, round_, density)
        rounds.append(round_)
        shards = coarser
        after = _Size.of(shards)
        if after.bytes <= capacity or after.vertices <= most_groups:
            return rounds, shards
        density /= _COOLING
        if after.vertices > _STALLED * before.vertices:
            density /= _COOLING**stalls
            least = min(least, density)
            stalls += 1
    raise MemoryError(f"the graph does not contract below {after.vertices:,} vertices; give the workers more memory")


def _looks_like_a_tree(before: _Size, after: _Size) -> bool:
    return after.arcs > 0 and is_blind(after.vertices, after.vertices / before.vertices, after.arcs / before.arcs, 0.0)
