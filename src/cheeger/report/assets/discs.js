// What the pictures share: discs, lines, labels that do not overlap, and picking by mouse or finger.

const LABEL_HEIGHT = 14;
const REACH = 16; // Pixels from a point within which a click picks it.

const ruler = Object.assign(html("canvas").getContext("2d"), { font: "12px system-ui, sans-serif" });

const picture = (width, height, label, ...children) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label }, children);

/** Give each disc a radius by its `size`, so that together they cover a small share of the area. */
function setRadii(discs, area, largest) {
  const total = discs.reduce((sum, disc) => sum + disc.size, 0);
  const scale = Math.min(
    Math.sqrt((0.03 * area) / total),
    largest / Math.sqrt(greatest(discs.map((disc) => disc.size))),
  );
  for (const disc of discs) disc.radius = Math.max(3.5, scale * Math.sqrt(disc.size));
}

function discElement({ x, y, radius, style, title, cluster }) {
  return svg(
    "circle",
    { class: `disc ${style}`, cx: x, cy: y, r: radius, "data-cluster": cluster },
    svg("title", {}, title),
  );
}

const ringAround = ({ x, y, radius }) => svg("circle", { class: "ring", cx: x, cy: y, r: radius + 3 });

function lineElement(from, to, style, width) {
  return svg("line", { class: style, x1: from.x, y1: from.y, x2: to.x, y2: to.y, "stroke-width": width });
}

/** Label the `wanted` discs in turn, wherever there is room between all `discs`. The first always gets its label. */
function labelElements(wanted, discs, { left, right, top, bottom }, divide = -Infinity) {
  const taken = [{ x: divide, y: 0, across: 2, down: Infinity }]; // No label lies over a cut.
  const overlap = (a, b) => Math.abs(a.x - b.x) < a.across + b.across && Math.abs(a.y - b.y) < a.down + b.down;
  const solid = discs.map(({ x, y, radius }) => ({ x, y, across: 0.7 * radius, down: 0.7 * radius }));
  return wanted.map((disc, turn) => {
    const [across, down] = [ruler.measureText(disc.label).width / 2 + 2, LABEL_HEIGHT / 2];
    const [beside, above] = [disc.radius + across + 2, disc.radius + down + 2];
    const corners = [-1, 1].flatMap((up) => [
      [across - 4, up * above],
      [4 - across, up * above],
    ]);
    const places = [[0, -above], [0, above], [beside, 0], [-beside, 0], ...corners].map(([dx, dy]) => ({
      x: clamp(disc.x + dx, left + across, right - across),
      y: clamp(disc.y + dy, top, bottom),
      across,
      down,
    }));
    const hits = (place, others) => others.some((other) => overlap(place, other));
    const free = places.filter((place) => !hits(place, taken) && !hits(place, solid));
    // Away from other discs, it is plain whose label it is.
    const others = solid.filter(({ x, y }) => x !== disc.x || y !== disc.y);
    const clear = ({ x, y }) => !hits({ x, y, across: across + 8, down: down + 8 }, others);
    const place = free.find(clear) ?? free[0] ?? (turn === 0 ? places[0] : null);
    if (!place) return null;
    taken.push(place);
    return svg("text", { class: "label", x: place.x, y: place.y }, disc.label);
  });
}

/** Let a click on or near a disc choose its cluster. */
function pickable(node, discs) {
  function nearest(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(node.getScreenCTM().inverse());
    const gap = (disc) => Math.hypot(disc.x - x, disc.y - y) - disc.radius;
    const best = discs.reduce((a, b) => (gap(b) < gap(a) ? b : a));
    return gap(best) < REACH ? best : null;
  }
  node.onpointermove = (event) => (node.style.cursor = nearest(event) ? "pointer" : "");
  node.onclick = (event) => {
    const disc = nearest(event);
    if (disc) choose(disc.cluster);
  };
  return node;
}

function toneLegend(discs) {
  const words = (tone) =>
    level.kinds
      .filter((kind) => kind.tone === tone)
      .map((kind) => kind.word)
      .join(" or ");
  const shown = graph.tones.filter((tone) => discs.some((disc) => disc.style === tone));
  const entries = shown.map((tone) => html("span", { class: `dot ${tone}` }, words(tone)));
  return html("div", { class: "legend aside" }, entries);
}
