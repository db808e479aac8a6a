"""What the titles of columns say. Titles are compared as whole words, so "paid" is no id and "Geneva" no gene."""

import re
from collections.abc import Hashable, Sequence
from enum import Enum
from typing import NamedTuple


class Role(Enum):
    """What a column holds. The first three values are those of `weights_are`."""

    SIMILARITY = "similarities"
    DISTANCE = "distances"
    EVALUE = "evalues"
    DETAIL = "details"  # A time or a type: neither an end nor a weight.
    ID = "ids"
    UNKNOWN = "unknown"


class Pair(NamedTuple):
    """Two titles that differ only in a marker, as FromNodeId and ToNodeId do."""

    first: int
    second: int
    marker: str  # That of the first title.
    stem: str

    @property
    def rank(self) -> int:
        """How surely these are the ends of an edge: 0 for source and target, and `DOUBTFUL` for x and y."""
        if not self.stem:
            return 0 if self.marker in _END_MARKERS else DOUBTFUL
        if re.fullmatch("(node|vertex|unique|record|n)?(id|idx|index)?", self.stem):
            return 1
        if self.marker == "l" and self.stem.endswith("id"):  # Splink, with an id column of the user's own.
            return 1
        return 2 if self.stem == "name" else DOUBTFUL


DOUBTFUL = 3
DATASET = "sourcedataset"  # Splink numbers the records of each dataset apart.

# Titles that leave no doubt where a table has several columns of similarities.
MAIN_WEIGHTS = ("weight", "weights", "edgeweight", "matchprobability", "combinedscore", "bitscore")
VERTEX = ("vertex", "node", "vertexid", "nodeid", "member", "id", "name", "uniqueid", "recordid", "cell", "barcode")

_WHOLE_TITLES = {
    Role.SIMILARITY: "|".join(MAIN_WEIGHTS) + "|wt?|gewicht|poids|peso|value|strength|affinity|probability|score|rating"
    "|counts?|freq(uency)?|n|cor|corr|correlation|.*similarity",
    Role.DISTANCE: ".*(distance|dissimilarity)s?",
    Role.EVALUE: "(adj)?[epq]val(ue)?s?(adj)?|expect|padj|fdr",
    Role.DETAIL: "ts?|timestamp|datetime",
    Role.ID: "(edge|row|link|node|user|item)(id|num|number)|edge",
}
_LAST_WORDS = {
    Role.DISTANCE: "dist|length|len|cost|km|miles|meters|metres|divergence",
    Role.DETAIL: "(time|date|stamp|year|month|day|type|label|layer|colou?r)s?|relation|interaction|predicate|directed",
    Role.ID: "ids?|uuid|index|idx|key",
}
_END_MARKERS = {
    "source": "target destination dest",
    "src": "dst dest tgt trg",
    "from": "to",
    "origin": "destination dest",
    "sender": "receiver recipient",
    "caller": "callee",
    "citing": "cited",
    "follower": "followee followed",
    "ego": "alter",
    "query": "subject target hit",
    "qseqid": "sseqid",
}
_OTHER_MARKERS = {
    "start": "end",
    "head": "tail",
    "parent": "child",
    "left": "right",
    "row": "col column",
    "subject": "object",
    "von": "nach",
    **dict(zip("01uialx", "12vjbry", strict=True)),
}
_THIRD_MARKERS = {"0": "2", "1": "3", "a": "c"}  # With a third, such as V3, the titles are a series and not a pair.
_CLUSTER = re.compile(
    r"(.* )?(clusters?|clustering|community|module|membership|partition|part|block|group|class|representative|rep)"
    r"( ?id| label| number)?|(.* )?(leiden|louvain|infomap|snn res)( .*)?"
)


def words(title: Hashable) -> list[str]:
    """Return a title's words in lower case, without a unit in brackets.

    >>> words("FromNodeID"), words("user_1 (count)")
    (['from', 'node', 'id'], ['user', '1'])
    """
    text = re.sub(r"(?<=\S) ?[(\[][^(\[]*[)\]] ?$", "", str(title)[:200])
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def plain(title: Hashable) -> str:
    return "".join(words(title))


def role(title: Hashable) -> Role:
    found = words(title) or [""]
    # Reversed, so that "dissimilarity" is met before ".*similarity".
    matches = [kind for kind, pattern in reversed(_WHOLE_TITLES.items()) if re.fullmatch(pattern, "".join(found))]
    matches += [kind for kind, pattern in _LAST_WORDS.items() if re.fullmatch(pattern, found[-1])]
    return matches[0] if matches else Role.UNKNOWN


def names_clusters(title: Hashable) -> bool:
    return _CLUSTER.fullmatch(" ".join(words(title))) is not None


def are_defaults(titles: Sequence[Hashable]) -> bool:
    """Whether a program numbered the titles for want of real ones: 0, 1, 2 or V1, V2, V3."""
    found = [re.fullmatch(r"(\D*)(\d{1,9})", str(title)) for title in titles]
    if not found or not (first := found[0]) or int(first[2]) > 1:
        return False
    return all(each and each[1] == first[1] and int(each[2]) == i for i, each in enumerate(found, int(first[2])))


def pairs(titles: Sequence[Hashable]) -> list[Pair]:
    """Return the pairs among the titles, surest first."""
    position = {plain(title): i for i, title in reversed(list(enumerate(titles)))}
    markers = _END_MARKERS | _OTHER_MARKERS
    found = {}
    for title, first in position.items():
        for marker in filter(title.__contains__, markers):
            # A marker begins or ends the title, or stands before "id". One letter is a prefix only as a word.
            places = [(title.removesuffix(marker + end), end) for end in ("", "id", "name")]
            if len(marker) > 1 or words(titles[first])[0] == marker:
                places.append(("", title.removeprefix(marker)))
            for before, after in places:
                series = marker in _THIRD_MARKERS and before + _THIRD_MARKERS[marker] + after in position
                for other in markers[marker].split() if title == before + marker + after and not series else []:
                    if (second := position.get(before + other + after)) is not None:
                        found[first, second] = Pair(first, second, marker, before + after)
    return sorted(found.values(), key=lambda pair: (pair.rank, pair.first))
