// The drawing of the chosen cluster, with the sides of its cut to the left and right of a dashed line.

const MOST_LABELS = 24;

/** The ends of the heaviest edges across the cut, whose names matter most. */
function heaviestEnds(cluster, { edges }) {
  const [start, stop] = edges.starts.subarray(cluster, cluster + 2);
  return range(start, Math.min(stop, start + 4)).flatMap((i) => [edges.tails[i], edges.heads[i]]);
}

function discsOf(cluster, cut) {
  const groups = [];
  for (const vertex of level.members(cluster)) (groups[level.disc[vertex]] ??= []).push(vertex);
  const ends = heaviestEnds(cluster, cut);
  return groups.map((vertices, disc) => {
    const hub = ends.find((end) => level.disc[end] === disc) ?? bestConnected(vertices);
    const near = cut.side[hub];
    const others = vertices.length - 1;
    return {
      hub,
      size: vertices.length,
      side: cut.size[cluster] ? (near ? -1 : 1) : 0,
      style: near ? "near" : "far",
      title: graph.names[hub] + (others ? ` and ${number(others)} more` : ""),
      label: groupLabel(hub, others),
    };
  });
}

// The name is isolated, so that a count stays after a name that is written from right to left.
const groupLabel = (vertex, others) =>
  `\u200e\u2068${shortened(graph.names[vertex], 20)}\u2069${others ? ` +${number(others)}` : ""}`;

let drawn = {}; // Marking another vertex needs no new layout.

function laidOut(cluster, cut, box) {
  if (drawn.cluster !== cluster || drawn.cut !== cut || drawn.right !== box.right) {
    const discs = discsOf(cluster, cut);
    const { tails, heads, percents } = level.lines;
    const lines = itemsOf(level.lines, cluster).map((i) => ({
      tail: tails[i],
      head: heads[i],
      strength: percents[i] / 100,
    }));
    setRadii(discs, box.right * box.bottom * 0.6, discs.length < level.size[cluster] ? 22 : 6.5);
    drawn = { cluster, cut, right: box.right, discs, lines, divide: layOut(discs, lines, box) };
  }
  return drawn;
}

function drawing(cluster, cut, width) {
  const [size, near] = [level.size[cluster], cut.size[cluster]];
  const height = clamp(Math.min(width * 0.62, 90 + 70 * Math.sqrt(size)), 150, 340);
  const box = { left: 2, right: width - 2, top: 34, bottom: height - 12 };
  const { discs, lines, divide } = laidOut(cluster, cut, box);

  const crosses = ({ tail, head }) => discs[tail].side !== discs[head].side;
  const crossing = lines.filter(crosses);
  const thickness = graph.weighted || discs.length < size ? (lines.length > 150 ? 1.2 : 2.2) : 0.4;
  const line = ({ tail, head, strength }, style, least) =>
    lineElement(discs[tail], discs[head], style, least + thickness * strength);

  const marked = state.vertex === null ? null : discs[level.disc[state.vertex]];
  const ends = heaviestEnds(cluster, cut).map((end) => discs[level.disc[end]]);
  const prominent = discs.toSorted((a, b) => b.size - a.size || graph.degrees[b.hub] - graph.degrees[a.hub]);
  const cutOff = prominent.filter((disc) => disc.side < 0).slice(0, 6);
  const wanted = [...new Set([...ends, ...cutOff, ...prominent])].filter((disc) => disc !== marked);
  if (marked) wanted.unshift({ ...marked, label: groupLabel(state.vertex, marked.size - 1) });

  const image = picture(
    width,
    height,
    near ? "The cluster, with the side that is cut off on the left" : "The cluster",
    near > 0 && [
      lineElement({ x: divide, y: 0 }, { x: divide, y: height }, "divide"),
      svg("text", { class: "side near end", x: divide - 10, y: 9 }, `${number(near)} cut off`),
      svg("text", { class: "side far start", x: divide + 10, y: 9 }, `the other ${number(size - near)}`),
    ],
    lines.filter((each) => !crosses(each)).map((each) => line(each, "tie", lines.length > 100 ? 0.4 : 0.8)),
    crossing.map((each) => line(each, "crossing", crossing.length > 12 ? 0.5 : 1.5)),
    discs.map(discElement),
    marked && ringAround(marked),
    labelElements(wanted.slice(0, Math.min(MOST_LABELS, width / 24)), discs, box, near ? divide : undefined),
  );
  const notes = [
    discs.length < size && "Close vertices share a disc, named after one of them.",
    lines.length < level.lines.totals[cluster] &&
      `${number(lines.length)} of ${number(level.lines.totals[cluster])} lines are drawn.`,
  ].filter(Boolean);
  return html("div", { id: "drawing" }, image, notes.length > 0 && aside(notes.join(" ")));
}
