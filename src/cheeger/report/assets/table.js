// The table of clusters, and the buttons that narrow it to one kind.

const ROWS = 10;

const badge = ({ word, tone, meaning }) => html("span", { class: `badge ${tone}`, title: meaning }, word);

// Without `value`, a column sorts worst first.
const COLUMNS = [
  { key: "name", title: "Cluster", value: (i) => level.nameRank[i], cell: nameCell },
  { key: "verdict", title: "Verdict", hint: "worst first", cell: verdictCell },
  { key: "size", title: "Size", hint: "vertices", value: (i) => level.size[i], cell: (i) => number(level.size[i]) },
  {
    key: "inside",
    title: "Inside",
    hint: "higher is better",
    value: (i) => +level.upper[i],
    cell: (i) => level.inside(i),
  },
  graph.weighted && {
    key: "weakest-link",
    title: "Weakest link",
    hint: "higher is better",
    value: (i) => (level.size[i] > 1 ? level.links.weights[i] : Number.MAX_VALUE),
    cell: (i) => level.weakestLink(i),
  },
  {
    key: "outside",
    title: "Outside",
    hint: "lower is better",
    value: (i) => +level.outside[i],
    cell: (i) => level.outside[i],
  },
].filter(Boolean);

/** The clusters of the table, in its order. */
const listedClusters = whenChanged(
  () => [level, state.kind, state.sort, state.descending],
  () => {
    const kind = level.kind(state.kind);
    const clusters = Array.from(level.worstFirst).filter((cluster) => !kind || kind.members[cluster]);
    const { value } = COLUMNS.find((column) => column.key === state.sort);
    if (!value) return state.descending ? clusters.reverse() : clusters;
    const values = range(0, level.k).map(value);
    return clusters.sort((a, b) => (state.descending ? values[b] - values[a] : values[a] - values[b]));
  },
);

function tableList() {
  const clusters = listedClusters();
  return {
    total: clusters.length,
    size: ROWS,
    at: state.row ?? clusters.indexOf(chosenCluster()),
    expanded: state.expanded,
  };
}

function nameCell(cluster) {
  const [name, hub] = [level.name[cluster], level.hub(cluster)];
  const attributes = { id: `row-${cluster}`, title: `${name}, with ${hub}` };
  const hint = hub !== name && html("span", { class: "aside optional" }, " with ", named(hub));
  return html("button", attributes, html("b", { dir: "auto" }, name), hint);
}

function verdictCell(cluster) {
  const [gravest, ...others] = level.kindsOf(cluster);
  return [badge(gravest), others.map(({ word }) => [" ", html("span", { class: "aside" }, word)])];
}

function tableRow(cluster) {
  function onclick(event) {
    choose(cluster);
    if (event.detail === 0) focusDetails(); // It was a key.
  }
  const cells = COLUMNS.map(({ key, cell }) => html("td", { class: key }, cell(cluster)));
  return html("tr", { "data-cluster": cluster, onclick }, cells);
}

function tableHeader({ key, title, hint }) {
  const sorted = state.sort === key;
  const descending = Number(sorted && !state.descending);
  const onclick = () => go({ sort: key, descending, row: 0, cluster: chosenCluster() });
  const direction = sorted ? (state.descending ? "descending" : "ascending") : null;
  const button = html(
    "button",
    { id: `sort-${key}`, onclick },
    html("span", {}, title),
    hint && html("small", {}, hint),
  );
  return html("th", { class: key, scope: "col", "aria-sort": direction }, button);
}

/** The arrow keys move the focus between rows. Like Tab, they choose nothing. */
function moveBetweenRows(event) {
  const row = event.target.closest("tr");
  const next = { ArrowDown: row.nextSibling, ArrowUp: row.previousSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector("button").focus();
}

const renderRows = whenChanged(
  () => [listedClusters(), pageOf(tableList()).first, state.expanded],
  () => {
    const list = tableList();
    const { first, stop } = pageOf(list);
    const table = html(
      "table",
      {},
      html("thead", {}, html("tr", {}, COLUMNS.map(tableHeader))),
      html("tbody", { onkeydown: moveBetweenRows }, listedClusters().slice(first, stop).map(tableRow)),
    );
    const turn = (row, expanded) => go({ row, expanded: Number(expanded) }, { minor: true });
    fill(byId("table"), html("div", { class: state.expanded ? "expanded" : null }, table), pager("table", list, turn));
  },
);

const renderKinds = whenChanged(
  () => [level, state.kind],
  () => {
    function choice(word, text, tone, title) {
      const onclick = () => go({ kind: word, cluster: null, cut: "", row: null, ...NO_SEARCH });
      const style = tone && `dot ${tone}`;
      return html(
        "button",
        { id: `kind-${word}`, class: style, title, "aria-pressed": state.kind === word, onclick },
        text,
      );
    }
    const kinds = level.kinds.map(({ word, tone, meaning, members }) => {
      const count = members.reduce((a, b) => a + b, 0);
      return choice(word, `${number(count)} ${word === "splits" && count > 1 ? "split" : word}`, tone, meaning);
    });
    const unassigned = { id: "unassigned", class: "link", onclick: () => choose(UNASSIGNED) };
    fill(
      byId("kinds"),
      choice("", `All ${number(level.k)}`),
      kinds,
      level.unassigned > 0 &&
        html("button", unassigned, counted(level.unassigned, "unassigned vertex", "unassigned vertices")),
    );
  },
);

function renderTable() {
  renderKinds();
  renderRows();
  const chosen = String(chosenCluster());
  for (const row of byId("table").querySelectorAll("tbody tr")) row.ariaCurrent = row.dataset.cluster === chosen;
}
