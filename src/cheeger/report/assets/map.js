// The map of the clusters and the ties between them.

const MAPPED = 80;
const NEIGHBOURS_MAPPED = 30; // Of a chosen cluster that is not among the largest.
const TIES_EACH = 4;

const largestClusters = whenChanged(
  () => [level],
  () =>
    range(0, level.k)
      .sort((a, b) => level.size[b] - level.size[a])
      .slice(0, MAPPED),
);

/** The chosen cluster if the map must make room for it, and otherwise null. */
function guestOnMap() {
  const cluster = chosenCluster();
  return cluster === UNASSIGNED || largestClusters().includes(cluster) ? null : cluster;
}

const mapLayout = whenChanged(
  () => [level, guestOnMap(), innerWidth],
  () => {
    const { ties } = level;
    const guest = guestOnMap();
    const around =
      guest === null
        ? []
        : [
            guest,
            ...itemsOf(ties, guest)
              .slice(0, NEIGHBOURS_MAPPED)
              .map((i) => ties.heads[i]),
          ];
    const clusters = [...new Set([...around, ...largestClusters()])].slice(0, MAPPED);
    const places = new Map(clusters.map((cluster, place) => [cluster, place]));
    const discs = clusters.map((cluster) => ({
      cluster,
      size: level.size[cluster],
      side: 0,
      style: level.toneOf(cluster),
      title: level.describe(cluster),
      label: shortened(level.name[cluster], 16),
    }));

    const pairs = new Map();
    clusters.forEach((cluster, tail) => {
      itemsOf(ties, cluster)
        .filter((i) => places.has(ties.heads[i]))
        .forEach((i, turn) => {
          const head = places.get(ties.heads[i]);
          const key = Math.min(tail, head) * MAPPED + Math.max(tail, head);
          pairs.set(key, { tail, head, weight: ties.weights[i], major: turn < TIES_EACH || pairs.get(key)?.major });
        });
    });
    const lines = [...pairs.values()];
    const heaviest = greatest(lines.map((line) => line.weight));
    for (const line of lines) line.strength = Math.sqrt(line.weight / heaviest);

    const width = innerWidthOf(byId("map"));
    return { discs, lines, width, ...placeOnMap(discs, lines, width) };
  },
);

/** Clusters with ties are laid out by them. The others stand in rows below, where they take little room. */
function placeOnMap(discs, lines, width) {
  const tied = [...new Set(lines.flatMap(({ tail, head }) => [discs[tail], discs[head]]))];
  const place = (end) => tied.indexOf(discs[end]);
  const major = lines
    .filter((line) => line.major)
    .map((line) => ({ ...line, tail: place(line.tail), head: place(line.head) }));
  const box = {
    left: 5,
    right: width - 5,
    top: 20,
    bottom: tied.length && Math.min(370, 80 + 65 * Math.sqrt(tied.length)),
  };
  setRadii(discs, width * 300, 28);
  layOut(tied, major, box);

  let [x, height, rowRadius] = [Infinity, box.bottom + 6, 0];
  for (const disc of discs.filter((each) => !tied.includes(each)).sort((a, b) => b.size - a.size)) {
    const room = Math.max(2 * disc.radius, ruler.measureText(disc.label).width) + 10;
    if (x + room > width) [x, height, rowRadius] = [0, height + 2 * disc.radius + 24, disc.radius];
    Object.assign(disc, { x: x + room / 2, y: height - rowRadius - 4 });
    x += room;
  }
  return { height, box: { ...box, top: 8, bottom: height - 8 } };
}

function mapCaption(discs, lines) {
  const which =
    guestOnMap() === null ? `the ${MAPPED} largest` : `${MAPPED}: the chosen one, its neighbours and the largest`;
  return aside(
    discs.length < level.k && `Of ${number(level.k)} clusters, these are ${which}. `,
    "A disc's area is its number of vertices. ",
    lines.length
      ? "A wider line is more weight between two clusters. "
      : discs.length > 1 && "No edge joins any two of them. ",
    lines.some((line) => !line.major) && `Each shows its ${TIES_EACH} strongest ties, and the chosen one all. `,
    "Click a disc to open it.",
  );
}

const renderMap = whenChanged(
  () => [mapLayout(), chosenCluster()],
  () => {
    const { discs, lines, width, height, box } = mapLayout();
    const chosen = discs.find((disc) => disc.cluster === chosenCluster());
    const touches = ({ tail, head }) => discs[tail] === chosen || discs[head] === chosen;
    const line = ({ tail, head, strength }, style) => lineElement(discs[tail], discs[head], style, 0.4 + 5 * strength);
    const image = picture(
      width,
      height,
      "The clusters and their ties. The table and the chosen cluster's list of ties say the same in words.",
      lines.filter((each) => each.major && !touches(each)).map((each) => line(each, "tie")),
      lines.filter(touches).map((each) => line(each, "chosen")),
      discs.map(discElement),
      chosen && ringAround(chosen),
      labelElements([...new Set([chosen ?? discs[0], ...discs])], discs, box),
    );
    fill(byId("map"), html("h2", {}, "Map"), toneLegend(discs), pickable(image, discs), mapCaption(discs, lines));
  },
);
