"""What the page says first: the verdicts in words, the gravest leading, and the kinds of cluster to choose from."""

import html
from typing import NamedTuple

import numpy as np

from cheeger.clustering.decompose import cut_share
from cheeger.clustering.result import Clustering
from cheeger.clustering.summary import is_weighted, rounded_down, summary_lines
from cheeger.graph.wording import counted

TONES = ("bad", "doubtful", "plain", "good")  # From the gravest. Each is a colour in assets/theme.css.
_MANY = 0.1  # The share of single clusters, or of unassigned vertices, that a headline must not pass over.


class Kind(NamedTuple):
    """The clusters that have one verdict or status."""

    word: str
    tone: str
    meaning: str
    members: np.ndarray  # A mask of the clusters.


def kinds(result: Clustering) -> list[Kind]:
    """Return the kinds that occur, gravest first. A cluster may be of several, and is judged by its first."""
    verdicts, single = result.verdicts, result.sizes == 1
    disconnected = Kind("disconnected", "bad", "in pieces that no edge joins", result.inside_upper == 0)
    splits = Kind("splits", "bad", "a sparse cut separates two substantial sides", verdicts == "splits")
    alone = Kind("single", "plain", "one vertex, so there is nothing to prove", single)
    if result.threshold is None:
        loose = Kind("loose", "doubtful", "not proved harder to split than to detach", verdicts == "loose")
        sound = Kind("sound", "good", "proved harder to split than to detach", verdicts == "sound")
        found = [disconnected, splits, loose, sound, alone]
    else:
        # Work on the bounds stops at the threshold, so "sound" and "loose" say little.
        status, level = np.where(single, "", result.status), f"{result.threshold:.15g}"
        found = [
            Kind("weak", "bad", f"a cut inside has conductance below {level}", status == "weak"),
            disconnected,
            splits._replace(tone="doubtful"),
            Kind("undecided", "doubtful", f"no cut below {level} was found, nor ruled out", status == "undecided"),
            Kind("certified", "good", f"no cut inside has conductance below {level}", status == "certified"),
            alone,
        ]
    return [kind for kind in found if kind.members.any()]


def cluster_tones(result: Clustering) -> np.ndarray:
    """Return each cluster's position in `TONES`."""
    tones = np.zeros(result.k, np.uint8)
    for kind in reversed(kinds(result)):
        tones[kind.members] = TONES.index(kind.tone)
    return tones


def findings(result: Clustering) -> list[tuple[str, str]]:
    """Return pairs of a tone and a sentence, gravest first. So the first is good only if nothing is in doubt."""
    k, single = result.k, result.sizes == 1
    if k == 0:
        return [("doubtful", "There are no clusters: every vertex is unassigned.")]
    if single.all():
        return [("doubtful", f"Nothing is grouped: {_subject(k, k)} {_be(k, 'a single vertex', 'single vertices')}.")]

    singles, unassigned, n = int(single.sum()), result.unassigned, result.graph.n
    found = [(kind.tone, _sentence(kind, k, singles)) for kind in kinds(result) if kind.word != "single"]
    if not result.has_certificates:
        found.insert(0, ("doubtful", "Certificates were skipped, so no cluster is proved to hold together."))
    remarks = []  # They come last, and do not set the tone.

    def left_out(sentence: str, share_with_edges: float) -> None:
        """A vertex without edges is no fault of the clustering."""
        if share_with_edges >= _MANY:
            found.append(("doubtful", sentence))
        else:
            remarks.append(("plain", sentence))

    if singles:
        sentence = f"{_subject(singles, k)} {_be(singles, 'only a single vertex', 'only single vertices')}."
        left_out(sentence, np.count_nonzero(result.outside[single]) / k)
    if unassigned:
        sentence = f"{unassigned:,} of {n:,} vertices {_be(unassigned, 'unassigned')}."
        left_out(sentence, np.count_nonzero(result.graph.csr.mass[result.labels < 0]) / n)
    if (share := cut_share(result.graph, result.labels)) > 0.5:
        found.append(("doubtful", f"Most of the edges' weight, {share:.0%}, is not within a cluster."))
    # Conductance ignores the scale of the weights, so a cluster can be certified and yet hang on almost nothing.
    if is_weighted(result.graph) and len(links := result.weakest_link[result.weakest_link > 0]):
        remarks.append(("plain", f"The weakest link that a cluster hangs on has weight {link_text(links.min())}."))
    if k == 1:
        found.append(("plain", "There is only one cluster."))
    found.sort(key=lambda finding: TONES.index(finding[0]))
    return [(tone, sentence[0].upper() + sentence[1:]) for tone, sentence in found + remarks]


def link_text(weight: float) -> str:
    """Return the weight of a weakest link, rounded down as in a printed result.

    >>> link_text(0.4999), link_text(1234.0)
    ('0.499', '1,234')
    """
    return f"{int(weight):,}" if 100 <= weight < 1e15 else rounded_down(weight)


def _sentence(kind: Kind, k: int, singles: int) -> str:
    count = int(kind.members.sum())
    subject = _subject(count, k)
    if singles and count == k - singles:
        subject = f"{_subject(count, count)} of several vertices"
    verb = ("splits" if count == 1 else "split") if kind.word == "splits" else _be(count, kind.word)
    return f"{subject} {verb}: {kind.meaning}."


def _subject(count: int, k: int) -> str:
    if count < k:
        return f"{count:,} of {counted(k, 'cluster')}"
    return {1: "the one cluster", 2: "both clusters"}.get(k, f"all {k:,} clusters")


def _be(count: int, one: str, many: str | None = None) -> str:
    return f"is {one}" if count == 1 else f"are {many or one}"


def opening(result: Clustering, context: str = "", notes: tuple[str, ...] = ()) -> str:
    """Return the HTML that opens the page, which needs no script. `context` stands above the headline."""
    (tone, headline), *others = findings(result)
    above = f'<p class="context">{html.escape(context)}</p>' if context else ""
    below = "".join(_list_item(*finding) for finding in others)
    reading = [note for note in result.graph.notes if note not in result.graph.origin]  # The summary has the origin.
    summary = "".join(f"<li>{html.escape(line)}</li>" for line in [*summary_lines(result), *notes, *reading])
    return (
        f'<div class="opening {tone}">{above}<h1>{html.escape(headline)}</h1><ul class="findings">{below}</ul>'
        f"<details><summary>What was proved, and how this was made</summary><ul>{summary}</ul></details></div>"
    )


def _list_item(tone: str, sentence: str) -> str:
    """A narrow screen leaves out what follows a colon, to keep the cut in view."""
    claim, colon, meaning = html.escape(sentence).partition(":")
    return f'<li class="{tone}">{claim}<span class="optional">{colon}{meaning}</span></li>'
