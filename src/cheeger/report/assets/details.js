// The chosen cluster: why it got its verdict, its cut, and who is on each side.

const NAMES = 24; // On a page of a list.
const EDGES = 8;

/** The key in `level.cuts` of the cut to show. A threshold is failed by the weakest cut, whatever else splits it. */
function shownCut(cluster) {
  if (!hasTwoCuts(cluster)) return "weakest";
  if (["weakest", "splitting"].includes(state.cut)) return state.cut;
  return level.is(cluster, "weak") || level.is(cluster, "disconnected") ? "weakest" : "splitting";
}

function hasTwoCuts(cluster) {
  const { weakest, splitting } = level.cuts;
  const differs = (vertex) => weakest.side[vertex] !== splitting.side[vertex];
  const members = level.members(cluster);
  return splitting.size[cluster] > 0 && members.some(differs) && !members.every(differs);
}

function reason(cluster) {
  const [lower, outside, threshold] = [level.lower[cluster], level.outside[cluster], level.threshold];
  const noCut = level.minSide
    ? `No cut with ${amount(100 * level.minSide)}% of its volume on each side`
    : "No cut inside it";
  const unproved = level.certified ? "A higher effort may settle it." : "Certificates were skipped.";
  const connected = !level.is(cluster, "disconnected");
  const loose = level.leaky[cluster]
    ? `Its weakest cut is sparser than its boundary, which has conductance ${outside}.`
    : `No cut sparser than its boundary was found, but none is ruled out. ${unproved}`;
  const reasons = {
    single: "A single vertex has no cut, so there is nothing to prove.",
    disconnected: "It is in pieces that no edge joins.",
    weak: connected && `It has a cut below the threshold of ${threshold}.`,
    splits: "A sparse cut divides it into two substantial sides, so it may be two groups.",
    undecided: `No cut below ${threshold} was found, but none is ruled out. ${unproved}`,
    certified: `${noCut} has conductance below ${threshold}.`,
    loose: connected && loose,
    sound: `${noCut} has conductance below ${lower}, ${+outside ? `and its boundary has ${outside}` : "and no edge leaves it"}.`,
  };
  return level
    .kindsOf(cluster)
    .map(({ word }) => reasons[word])
    .filter(Boolean)
    .join(" ");
}

function detailsHeading(cluster) {
  const clusters = listedClusters();
  const place = clusters.indexOf(cluster);
  function step(id, text, label, other) {
    return smallButton(id, text, label, other !== undefined, () => choose(other));
  }
  const steps = place >= 0 &&
    clusters.length > 1 && [
      html("span", { class: "aside" }, `${number(place + 1)} of ${number(clusters.length)}`),
      step("previous-cluster", "‹", "Previous cluster", clusters[place - 1]),
      step("next-cluster", "›", "Next cluster", clusters[place + 1]),
    ];
  const name = level.name[cluster];
  const badges = level.kindsOf(cluster).map((kind) => [" ", badge(kind)]);
  const title = html("h2", { title: name }, "Cluster ", named(shortened(name, 60)), badges);
  return html("div", { class: "heading" }, title, html("div", { class: "steps" }, steps));
}

function weakestLink(cluster) {
  const { weights, tails, heads } = level.links;
  const ends = [" between ", vertexName(tails[cluster], 30), " and ", vertexName(heads[cluster], 30)];
  return [level.weakestLink(cluster), weights[cluster] > 0 && html("span", { class: "aside" }, ends)];
}

function figures(cluster) {
  const figure = (title, value) => html("div", {}, html("dt", {}, title), html("dd", {}, value));
  return html(
    "dl",
    { class: "figures" },
    level.size[cluster] > 1 && figure("Inside (higher is better)", level.inside(cluster)),
    level.links && level.size[cluster] > 1 && figure("Weakest link (higher is better)", weakestLink(cluster)),
    figure("Outside (lower is better)", level.outside[cluster]),
  );
}

function cutChoices(cluster) {
  function choice(cut, text) {
    const onclick = () => go({ cut, cluster });
    return html("button", { id: `cut-${cut}`, "aria-pressed": shownCut(cluster) === cut, onclick }, text);
  }
  return html(
    "div",
    { class: "choices" },
    choice("splitting", "The cut that splits it"),
    choice("weakest", "Its weakest cut"),
  );
}

function cutSentence(cluster, cut) {
  const [size, count] = [cut.size[cluster], cut.edges.totals[cluster]];
  const sides = `${vertexCount(size)} to the other ${number(level.size[cluster] - size)}`;
  if (count === 0) return `No edge joins ${sides}.`;
  const weight = graph.weighted
    ? ` of ${count > 1 ? "total " : ""}weight ${amount(cut.edges.totalWeights[cluster])}`
    : "";
  const lead = cut === level.cuts.weakest ? "At the weakest cut found, " : "";
  const joins = `${counted(count, "edge")}${weight} ${count > 1 ? "join" : "joins"}`;
  return `${lead}${joins} ${sides}. The conductance is ${cut.conductance[cluster]}.`;
}

function vertexName(vertex, length = Infinity) {
  const name = named(shortened(graph.names[vertex], length));
  return vertex === state.vertex ? html("mark", {}, name) : name;
}

/** A list of vertices that opens at the marked one. */
function vertexList(key, title, vertices) {
  const list = { total: vertices.length, size: NAMES, at: vertices.indexOf(state.vertex) };
  const heading = html("h3", { class: key === "all" ? null : "dot" }, `${title}: ${vertexCount(vertices.length)}`);
  return html(
    "div",
    { class: key },
    heading,
    pagedList(`${key}-list`, list, (i) => vertexName(vertices[i])),
  );
}

/** A cluster's part of `lists`, which `heaviest_lists` made. `item` takes a position in them. */
function heaviestList(id, title, lists, cluster, look, item) {
  const [start, stop] = lists.starts.subarray(cluster, cluster + 2);
  if (start === stop) return null;
  return html(
    "div",
    {},
    html("h3", {}, title),
    stop - start < lists.totals[cluster] &&
      aside(`To stay small, this page holds the heaviest ${number(stop - start)}.`),
    pagedList(id, { total: stop - start, ...look }, (i) => item(start + i)),
  );
}

function crossingList(cluster, { edges }) {
  const title = `Across the cut: ${counted(edges.totals[cluster], "edge")}`;
  const end = (vertex) => html("span", { title: graph.names[vertex] }, vertexName(vertex, 60));
  return heaviestList("edge-list", title, edges, cluster, { size: EDGES, style: "edges" }, (i) => [
    end(edges.tails[i]),
    html("span", { class: "weight" }, graph.weighted && amount(edges.weights[i])),
    end(edges.heads[i]),
  ]);
}

function neighbourList(cluster) {
  const { ties } = level;
  const title = `Tied to ${counted(ties.totals[cluster], "other cluster")}`;
  return heaviestList("tie-list", title, ties, cluster, { size: EDGES }, (i) => {
    const other = ties.heads[i];
    function onclick() {
      choose(other);
      focusDetails();
    }
    const weight = graph.weighted ? `weight ${amount(ties.weights[i])}` : counted(ties.weights[i], "edge");
    const link = html("button", { class: `link dot ${level.toneOf(other)}`, onclick }, named(level.name[other]));
    return [link, html("span", { class: "aside" }, ` (${weight})`)];
  });
}

function remedy(cluster, cut) {
  const phi = level.is(cluster, "weak") ? `of ${level.threshold}` : `above ${cut.conductance[cluster]}`;
  return aside("To divide clusters at such cuts, run ", html("code", {}, "cheeger repair"), ` with a phi ${phi}.`);
}

function clusterDetails(cluster, width) {
  const members = level.members(cluster);
  const cut = level.cuts[shownCut(cluster)];
  const hasCut = cut.size[cluster] > 0;
  const side = (near) => members.filter((vertex) => cut.side[vertex] === near);
  return [
    detailsHeading(cluster),
    html("p", { id: "reason" }, reason(cluster)),
    hasTwoCuts(cluster) && cutChoices(cluster),
    hasCut && html("p", { id: "cut" }, cutSentence(cluster, cut)),
    members.length > 1 && drawing(cluster, cut, width),
    figures(cluster),
    hasCut
      ? html("div", { class: "sides" }, vertexList("near", "Cut off", side(1)), vertexList("far", "The rest", side(0)))
      : vertexList("all", "Members", members),
    crossingList(cluster, cut),
    hasCut && level.toneOf(cluster) === "bad" && remedy(cluster, cut),
    neighbourList(cluster),
  ];
}

function unassignedDetails() {
  const members = level.members(UNASSIGNED);
  const isolated = members.filter((vertex) => graph.degrees[vertex] === 0).length;
  return [
    html("h2", {}, "Unassigned"),
    html(
      "p",
      {},
      "These vertices are in no cluster. ",
      isolated > 0 && `${counted(isolated, "has", "have")} no edges.`,
    ),
    vertexList("all", "Label -1", members),
  ];
}

const renderDetails = whenChanged(
  () => [listedClusters(), chosenCluster(), state.cut, state.vertex, innerWidth],
  () => {
    const [card, cluster] = [byId("details"), chosenCluster()];
    fill(card, cluster === UNASSIGNED ? unassignedDetails() : clusterDetails(cluster, innerWidthOf(card)));
    card.scrollTop = 0;
  },
);

/** In one column, the details may be far from what was clicked. */
function revealDetails() {
  const { top } = byId("details").getBoundingClientRect();
  if (top < -1 || top > innerHeight / 2) byId("details").scrollIntoView();
}

function focusDetails() {
  byId("details").focus({ preventScroll: true });
  revealDetails();
}
