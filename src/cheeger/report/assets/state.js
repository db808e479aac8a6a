// What the reader has chosen. The page is drawn from `state` alone, and the address holds it, so Back and links work.

const START = {
  level: graph.firstLevel,
  cluster: null, // By default, the first in the table.
  vertex: null, // The marked one.
  cut: "", // By default, the one that explains the verdict.
  query: "",
  kind: "", // Of the clusters in the table.
  sort: "verdict",
  descending: 0,
  row: null, // One that the table's page holds. By default, the chosen cluster's.
  expanded: 0,
};
const NO_SEARCH = { query: "", vertex: null };

const levels = [];
let state = START;
let level;

function stateInAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const found = { ...START };
  for (const [key, text] of given) {
    if (typeof START[key] === "string") found[key] = text;
    else if (key in START && /^-?\d+$/.test(text)) found[key] = Number(text);
  }
  return found;
}

/** Change the state. Back undoes the change, unless it is `minor`, as one more letter of a search is. */
function go(changes, { minor = false } = {}) {
  const next = { ...state, ...changes };
  const address = (of) => `#${new URLSearchParams(Object.entries(of).filter(([key, value]) => value !== START[key]))}`;
  history[minor || address(next) === address(state) ? "replaceState" : "pushState"](null, "", address(next));
  return show(next);
}

/** The changes that open a cluster, with its row in the table. */
function opening(cluster) {
  const listed = cluster === UNASSIGNED || level.is(cluster, state.kind);
  return { cluster, cut: "", row: null, kind: listed ? state.kind : "" };
}

/** Open a cluster that the reader picked from a list or a picture, and bring its details into view. */
function choose(cluster) {
  go({ ...opening(cluster), ...NO_SEARCH });
  revealDetails();
}

async function show(next) {
  state = next;
  if (!(next.level >= 0 && next.level < graph.levelCount)) next.level = START.level;
  const main = document.querySelector("main");
  if (!levels[next.level]) {
    main.ariaBusy = true;
    levels[next.level] = new Level(await readData(`level-data-${next.level}`));
    if (state !== next) return; // The reader has moved on.
  }
  level = levels[state.level];
  mendState();
  main.hidden = false;
  keepingFocus(render);
  main.ariaBusy = false;
}

/** An address may have been edited, or belong to an older page of the same name. */
function mendState() {
  if (!(state.vertex >= 0 && state.vertex < graph.names.length)) state.vertex = null;
  if (state.vertex !== null) state.cluster = level.clusterOf(state.vertex);
  if (!(state.cluster >= (level.unassigned ? UNASSIGNED : 0) && state.cluster < level.k)) state.cluster = null;
  if (!level.kind(state.kind)) state.kind = "";
  if (!COLUMNS.some((column) => column.key === state.sort)) state.sort = START.sort;
}

const chosenCluster = () => state.cluster ?? listedClusters()[0] ?? UNASSIGNED;

/** Return a function that calls `compute` again only when the values that `inputs` lists have changed. */
function whenChanged(inputs, compute) {
  let last, result;
  return () => {
    const now = inputs();
    if (!last || now.some((value, i) => value !== last[i])) result = compute();
    last = now;
    return result;
  };
}
