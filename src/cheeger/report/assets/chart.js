// The chart of each cluster's inside conductance against its outside conductance.

const CHART_HEIGHT = 280;

/** Inside conductance has a logarithmic scale, with 0 on a line of its own below it. */
function chartScales(clusters, width) {
  const box = { left: 58, right: width - 14, top: 16, bottom: CHART_HEIGHT - 42 };
  const values = clusters.flatMap((i) => [+level.lower[i], +level.upper[i]]).concat(level.threshold ?? []);
  const decades = Math.ceil(greatest(values.filter((value) => value > 0).map((value) => -Math.log10(value)), 1));
  const widest = Math.ceil(20 * greatest(clusters.map((i) => +level.outside[i]), 0.01)) / 20;
  const floor = box.bottom - (values.includes(0) ? 22 : 0);
  const x = (value) => box.left + 8 + ((box.right - box.left - 8) * value) / widest;
  const y = (value) => (value > 0 ? box.top - ((floor - box.top) * Math.log10(value)) / decades : box.bottom);
  return { box, decades, widest, x, y, hasZero: floor < box.bottom };
}

function chartAxes({ box, decades, widest, x, y, hasZero }) {
  const text = (content, x, y, style = "") => svg("text", { class: `faint ${style}`, x, y }, content);
  const rule = (value, style) => lineElement({ x: box.left, y: y(value) }, { x: box.right, y: y(value) }, style);
  const powers = range(0, decades + 1).filter((power) => power % Math.ceil(decades / 6) === 0);
  const ticks = powers.map((power) => 10 ** -power).concat(hasZero ? 0 : []);
  const title = text("inside: higher is better", -(box.top + box.bottom) / 2, 7);
  title.setAttribute("transform", "rotate(-90)");

  // What a cluster's lower bound must reach: the threshold, or else its own outside conductance.
  const equal = range(0, 101).map((i) => widest * (i / 100) ** 2).filter((value) => value >= 10 ** -decades);
  const goal = level.threshold === null
    ? svg("polyline", { class: "divide", points: equal.map((value) => `${x(value)},${y(value)}`).join(" ") })
    : rule(level.threshold, "divide");
  return [
    ticks.map((tick) => [rule(tick, "grid"), text(amount(tick), box.left - 4, y(tick), "end")]),
    range(0, 6).map((i) => text(amount((widest * i) / 5), x((widest * i) / 5), box.bottom + 15)),
    text("outside: lower is better", (box.left + box.right) / 2, CHART_HEIGHT - 8),
    title,
    goal,
  ];
}

const chartLayout = whenChanged(
  () => [level, innerWidth],
  () => {
    const clusters = Array.from(level.worstFirst).filter((cluster) => level.size[cluster] > 1);
    if (clusters.length === 0) return null;
    const width = innerWidthOf(byId("chart"));
    const scales = chartScales(clusters, width);
    const radius = clusters.length > 200 ? 3 : 5;
    const place = (cluster) => ({ cluster, radius, x: scales.x(+level.outside[cluster]), y: scales.y(+level.upper[cluster]) });

    // Of clusters that would hide each other, only the worst is drawn.
    const cells = new Map();
    for (const point of clusters.map(place)) {
      const cell = Math.round(point.x / 4) * 4096 + Math.round(point.y / 4);
      if (!cells.has(cell)) cells.set(cell, point);
    }
    const points = [...cells.values()].map((point) => ({
      ...point,
      style: level.toneOf(point.cluster),
      title: level.describe(point.cluster),
      label: shortened(level.name[point.cluster], 16),
    }));
    const bar = (point) => lineElement(point, { x: point.x, y: scales.y(+level.lower[point.cluster]) }, `range ${point.style}`);
    const marker = svg("g");
    const image = picture(
      width,
      CHART_HEIGHT,
      "Each cluster's inside conductance against its outside conductance. The table has the same figures.",
      chartAxes(scales),
      level.certified && points.toReversed().map(bar),
      points.toReversed().map(discElement),
      points.length <= 40 && labelElements(points, points, scales.box),
      marker,
    );
    const caption = aside(
      "The best clusters are at the top left. A point is the weakest cut found",
      level.certified ? ", and its bar runs down to what is proved. " : ". ",
      level.threshold === null ? "On the dashed line, inside equals outside. " : "The dashed line is the threshold. ",
      clusters.length < level.k && "Single vertices are left out. ",
      points.length < clusters.length ? "Click a point to open the worst cluster there." : "Click a point to open it.",
    );
    fill(byId("chart"), html("h2", {}, "Inside against outside"), toneLegend(), pickable(image, points), caption);
    return { place, marker };
  },
);

function renderChart() {
  byId("chart").hidden = level.size.every((size) => size === 1);
  const [chart, cluster] = [chartLayout(), chosenCluster()];
  if (chart) fill(chart.marker, level.size[cluster] > 1 && ringAround(chart.place(cluster)));
}
