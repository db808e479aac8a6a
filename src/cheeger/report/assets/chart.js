// The chart of each cluster's inside conductance against its outside conductance.

const CHART_HEIGHT = 280;

/** The horizontal axis. Where no cluster has an edge that leaves it, as among linked records, it shows size instead. */
function acrossAxis(clusters) {
  const outside = greatest(clusters.map((i) => +level.outside[i]));
  if (outside > 0) {
    const widest = Math.ceil(20 * outside) / 20;
    const ticks = range(0, 6).map((i) => (widest * i) / 5);
    return {
      name: "outside",
      hint: ": lower is better",
      ticks,
      of: (i) => +level.outside[i],
      share: (value) => value / widest,
    };
  }
  const decades = Math.ceil(Math.log10(greatest(level.size)));
  const ticks = range(0, decades + 1).map((power) => 10 ** power);
  return {
    name: "size",
    hint: " in vertices",
    ticks,
    of: (i) => level.size[i],
    share: (value) => Math.log10(value) / decades,
  };
}

/** Inside conductance has a logarithmic scale, with 0 on a line of its own below it. */
function chartScales(clusters, width) {
  const box = { left: 68, right: width - 24, top: 16, bottom: CHART_HEIGHT - 42 };
  const values = clusters.flatMap((i) => [+level.lower[i], +level.upper[i]]).concat(level.threshold ?? []);
  const decades = Math.ceil(
    greatest(
      values.filter((value) => value > 0).map((value) => -Math.log10(value)),
      1,
    ),
  );
  const across = acrossAxis(clusters);
  const floor = box.bottom - (values.includes(0) ? 22 : 0);
  const x = (value) => box.left + 8 + (box.right - box.left - 8) * across.share(value);
  const y = (value) => (value > 0 ? box.top - ((floor - box.top) * Math.log10(value)) / decades : box.bottom);
  return { box, decades, across, x, y, hasZero: floor < box.bottom };
}

function chartAxes({ box, decades, across, x, y, hasZero }) {
  const text = (content, x, y, style = "") => svg("text", { class: `faint ${style}`, x, y }, content);
  const rule = (value, style) => lineElement({ x: box.left, y: y(value) }, { x: box.right, y: y(value) }, style);
  const powers = range(0, decades + 1).filter((power) => power % Math.ceil(decades / 6) === 0);
  const steps = (power) => (decades <= 2 && power > 0 ? [1, 2, 5] : [1]);
  const ticks = powers.flatMap((power) => steps(power).map((step) => step * 10 ** -power)).concat(hasZero ? 0 : []);
  const title = text("inside: higher is better", -(box.top + box.bottom) / 2, 7);
  title.setAttribute("transform", "rotate(-90)");
  return [
    ticks.map((tick) => [rule(tick, "grid"), text(amount(tick), box.left - 4, y(tick), "end")]),
    across.ticks.map((tick) => text(amount(tick), x(tick), box.bottom + 15)),
    text(across.name + across.hint, (box.left + box.right) / 2, CHART_HEIGHT - 8),
    title,
  ];
}

/** Return the line that a cluster's lower bound must reach, if there is one, and its sentence for the caption. */
function chartGoal({ box, decades, across, x, y }) {
  if (level.threshold !== null) {
    const height = y(level.threshold);
    return [
      lineElement({ x: box.left, y: height }, { x: box.right, y: height }, "divide"),
      "The dashed line is the threshold. ",
    ];
  }
  if (across.name === "size") return [];
  const values = range(0, 101)
    .map((i) => across.ticks.at(-1) * (i / 100) ** 2)
    .filter((value) => value >= 10 ** -decades);
  const points = values.map((value) => `${x(value)},${y(value)}`).join(" ");
  return [svg("polyline", { class: "divide", points }), points && "On the dashed line, inside equals outside. "];
}

const chartLayout = whenChanged(
  () => [level, innerWidth],
  () => {
    const clusters = Array.from(level.worstFirst).filter((cluster) => level.size[cluster] > 1);
    if (clusters.length === 0) return null;
    const width = innerWidthOf(byId("chart"));
    const scales = chartScales(clusters, width);
    const radius = clusters.length > 200 ? 3 : 5;
    const place = (cluster) => ({
      cluster,
      radius,
      x: scales.x(scales.across.of(cluster)),
      y: scales.y(+level.upper[cluster]),
    });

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
    const bar = (point) =>
      lineElement(point, { x: point.x, y: scales.y(+level.lower[point.cluster]) }, `range ${point.style}`);
    const [goal, goalSentence] = chartGoal(scales);
    const title = `Inside against ${scales.across.name}`;
    const marker = svg("g");
    const image = picture(
      width,
      CHART_HEIGHT,
      `${title}, for each cluster. The table has the same figures.`,
      chartAxes(scales),
      goal,
      level.certified && points.toReversed().map(bar),
      points.toReversed().map(discElement),
      points.length <= 40 && labelElements(points, points, scales.box),
      marker,
    );
    const caption = aside(
      scales.across.name === "size" ? "No edge leaves these clusters. " : "The best clusters are at the top left. ",
      "A point is the weakest cut found",
      level.certified ? ", and its bar runs down to what is proved. " : ". ",
      goalSentence,
      clusters.length < level.k && "Single vertices are left out. ",
      points.length < clusters.length ? "Click a point to open the worst cluster there." : "Click a point to open it.",
    );
    fill(byId("chart"), html("h2", {}, title), toneLegend(points), pickable(image, points), caption);
    return { place, marker };
  },
);

function renderChart() {
  byId("chart").hidden = level.size.every((size) => size === 1);
  const [chart, cluster] = [chartLayout(), chosenCluster()];
  if (chart) fill(chart.marker, level.size[cluster] > 1 && ringAround(chart.place(cluster)));
}
