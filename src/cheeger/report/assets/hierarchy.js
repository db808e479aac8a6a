// The levels of a hierarchy. Those of a `Hierarchy` can be opened; of a `partition`, only their figures are known.

const BAR_HEIGHT = 18;
const BARS_WIDTH = 300; // In the picture's own units. It is stretched to fit.

const LEVEL_COLUMNS = {
  k: { title: "Clusters", cell: (row) => number(row.k) },
  stability: { title: "Stability", hint: "higher is better", cell: (row) => row.stability.toFixed(2) },
  modularity: {
    title: "Modularity",
    hint: "higher is better",
    cell: (row) => row.modularity.toFixed(2).replace("-0.00", "0.00"),
  },
  resolution: {
    title: "Resolution",
    cell: ({ resolution: [low, high] }) =>
      high === null ? `${amount(low)} and up` : `${amount(low)} to ${amount(high)}`,
  },
};

/** A table with a row for each level. A column has a `style`, a `title`, perhaps a `hint`, and `cell(row, i)`. */
function levelTable(columns, isCurrent) {
  const header = ({ style, title, hint }) =>
    html("th", { class: style, scope: "col" }, title, hint && html("small", {}, hint));
  const rows = graph.levelRows.map((row, i) => {
    const cells = columns.map(({ style, cell }) => html("td", { class: style }, cell(row, i)));
    return html("tr", { "aria-current": isCurrent(row, i) }, cells);
  });
  return html(
    "table",
    { class: "levels" },
    html("thead", {}, html("tr", {}, columns.map(header))),
    html("tbody", {}, rows),
  );
}

const STABILITY = "Stability is a level's agreement with the clusterings at half and twice its resolution. ";

function renderCandidates() {
  const { k, stability, modularity, resolution } = LEVEL_COLUMNS;
  const columns = [
    { ...k, cell: (row) => `${row.default ? "this result: " : "about "}${number(row.k)}` },
    stability,
    modularity,
    resolution,
  ];
  fill(
    byId("scales"),
    html("h2", {}, "The hierarchy that this result was chosen from"),
    levelTable(columns, (row) => row.default),
    aside(
      STABILITY,
      level.unassigned > 0 && "The other levels also count components that this result leaves unassigned. ",
      ["To open every level, write a report of ", html("code", {}, "cheeger hierarchy"), "."],
    ),
  );
  byId("scales").hidden = false;
}

/** A bar for each cluster of level i, as wide as its share of the vertices. */
function levelBars(row, i) {
  const total = row.size.reduce((a, b) => a + b, 0);
  const unit = BARS_WIDTH / total;
  const clusters = range(0, row.k).sort((a, b) => row.start[a] - row.start[b]);

  // Clusters too narrow to see share a bar, which takes the tone of most of their vertices.
  const bars = [];
  for (const cluster of clusters) {
    const [width, last] = [row.size[cluster] * unit, bars.at(-1)];
    if (!(last?.width < 2 && width < 2))
      bars.push({ x: row.start[cluster] * unit, width: 0, shares: graph.tones.map(() => 0) });
    bars.at(-1).width += width;
    bars.at(-1).shares[row.tone[cluster]] += width;
  }
  const rectangles = bars.map(({ x, width, shares }) => {
    const style = `bar ${graph.tones[shares.indexOf(greatest(shares))]}`;
    return svg("rect", { class: style, x, y: 2, width: width - Math.min(1, width / 4), height: BAR_HEIGHT - 4 });
  });

  const image = picture(BARS_WIDTH, BAR_HEIGHT, `The clusters of level ${i}`, rectangles, svg("g"));
  image.setAttribute("preserveAspectRatio", "none");
  image.style.cssText = `height: ${BAR_HEIGHT}px; cursor: pointer`;
  image.onclick = async (event) => {
    const { left, width } = image.getBoundingClientRect();
    const cluster = clusters.findLast((each) => row.start[each] <= (total * (event.clientX - left)) / width) ?? null;
    await go({ level: i, cluster, cut: "", kind: "", row: null, ...NO_SEARCH });
    revealDetails();
  };
  return image;
}

/** A marked vertex stays marked, so that a reader can follow it through the levels. */
function levelButton(row, i) {
  const onclick = () =>
    go({ level: i, cluster: null, cut: "", kind: "", row: null, ...(state.vertex === null && NO_SEARCH) });
  const attributes = {
    id: `level-${i}`,
    class: "link",
    "aria-label": `Level ${i}${row.default ? " default" : ""}`,
    onclick,
  };
  return html("button", attributes, String(i), row.default && html("span", { class: "aside" }, " default"));
}

function renderTree() {
  const { k, stability, modularity } = LEVEL_COLUMNS;
  const columns = [
    { style: "name", title: "Level", cell: levelButton },
    { style: "bars", title: "Clusters by size", hint: "each under the one that holds it", cell: levelBars },
    { ...k, style: "k" },
    { ...stability, style: "stability" },
    { ...modularity, style: "optional" },
  ];
  const caption = aside("Bars have the colours of the verdicts. Click a level or a bar to open it. ", STABILITY);
  fill(
    byId("hierarchy"),
    html("h2", {}, "Hierarchy"),
    levelTable(columns, () => false),
    caption,
  );
  byId("hierarchy").hidden = false;
}

/** Outline the chosen cluster's vertices on every level, which shows what holds it and how it divides. */
function markInTree() {
  const [{ start, size }, cluster] = [graph.levelRows[state.level], chosenCluster()];
  const unit = BARS_WIDTH / (graph.names.length - level.unassigned);
  byId("hierarchy")
    .querySelectorAll("tbody tr")
    .forEach((row, i) => {
      row.ariaCurrent = i === state.level;
      const outline = { x: start[cluster] * unit, width: size[cluster] * unit, y: 1, height: BAR_HEIGHT - 2 };
      const style = { class: "ring", opacity: i === state.level ? 1 : 0.35, "vector-effect": "non-scaling-stroke" };
      fill(row.querySelector("g"), cluster !== UNASSIGNED && svg("rect", { ...outline, ...style }));
    });
}

function renderHierarchy() {
  if (graph.levelCount > 1) {
    if (byId("hierarchy").hidden) renderTree();
    markInTree();
  } else if (graph.levelRows.length > 1 && byId("scales").hidden) {
    renderCandidates();
  }
}
