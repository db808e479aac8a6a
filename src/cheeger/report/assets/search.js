// Finding a vertex or a cluster by name. Only a whole name opens anything, so 3891 never leads to 13891.

// Letters that Unicode does not take apart into a plain letter and an accent.
const PLAIN_LETTERS = {
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ø: "o",
  ł: "l",
  đ: "d",
  ð: "d",
  ħ: "h",
  ı: "i",
  þ: "th",
  ς: "σ",
  "’": "'",
};
const SPECIAL_LETTERS = new RegExp(`[${Object.keys(PLAIN_LETTERS).join("")}]`, "g");

/** A name without case, accents, invisible marks and spare spaces. */
function folded(name) {
  if (/^[!-~]*$/.test(name)) return name.toLowerCase();
  const bare = name
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\p{Mn}\p{Cf}]/gu, "");
  return bare
    .replace(SPECIAL_LETTERS, (letter) => PLAIN_LETTERS[letter])
    .replace(/\s+/g, " ")
    .trim();
}

let foldedVertices;

/** The positions in `names` that equal the query as typed, equal it once folded, begin with it, and contain it. */
function ranked(names, foldedNames, query) {
  const [key, trimmed] = [folded(query), query.trim()];
  const [same, alike, beginning, containing] = [[], [], [], []];
  foldedNames.forEach((name, i) => {
    if (name === key) {
      if (names[i] === query) same.unshift(i);
      else (names[i] === trimmed ? same : alike).push(i);
    } else if (key && name.includes(key)) {
      (name.startsWith(key) ? beginning : containing).push(i);
    }
  });
  return [same, alike, beginning, containing];
}

/** Return the matches, best first, and how many of them are whole names. Cluster i is listed as ~i. */
function matchesOf(query) {
  if (!query) return { all: [], whole: 0 };
  foldedVertices ??= graph.names.map(folded);
  level.foldedNames ??= level.name.map(folded);
  const vertices = ranked(graph.names, foldedVertices, query);
  const clusterQuery = level.foldedNames.includes(folded(query)) ? query : query.replace(/^\s*cluster\s+/i, "");
  const clusters = ranked(level.name, level.foldedNames, clusterQuery);
  const ranks = vertices.map((found, rank) => found.concat(clusters[rank].map((cluster) => ~cluster)));
  return { all: [].concat(...ranks), whole: ranks[0].length + ranks[1].length };
}

const currentMatches = whenChanged(
  () => [level, state.query],
  () => matchesOf(state.query),
);

function openingMatch(match) {
  return match < 0 ? { ...opening(~match), vertex: null } : { ...opening(level.clusterOf(match)), vertex: match };
}

function whereIs(vertex) {
  const cluster = level.clusterOf(vertex);
  const name = html("mark", {}, named(graph.names[vertex]));
  if (cluster === UNASSIGNED) {
    return [name, graph.degrees[vertex] ? " is unassigned: it is in no cluster." : " is unassigned: it has no edges."];
  }
  if (level.size[cluster] === 1) return [name, " is alone in cluster ", named(level.name[cluster]), "."];
  const cut = level.cuts[shownCut(cluster)];
  const side = cut.side[vertex] ? ", on the side that is cut off" : ", and not cut off";
  return [
    name,
    " is in cluster ",
    named(level.name[cluster]),
    ` (${level.standing(cluster)})`,
    cut.size[cluster] > 0 && level.toneOf(cluster) !== "good" && side,
    ".",
  ];
}

function answer({ all, whole }) {
  const cluster = chosenCluster();
  const sentences = [];
  if (state.query.trim() && !whole)
    sentences.push(["No vertex or cluster is named “", named(state.query.trim()), "”."]);
  if (state.vertex !== null) sentences.push(whereIs(state.vertex));
  else if (cluster >= 0 && all.slice(0, whole).includes(~cluster)) {
    sentences.push(["Cluster ", named(level.name[cluster]), ` is open (${level.standing(cluster)}).`]);
  }
  if (all.length > whole || whole > 1)
    sentences.push(`${counted(all.length, "name matches", "names match")}${whole ? " in all" : " in part"}:`);
  return sentences.map((sentence, i) => [i > 0 && " ", sentence]);
}

const renderMatches = whenChanged(
  () => [currentMatches()],
  () => {
    const { all, whole } = currentMatches();
    function item(i) {
      const match = all[i];
      const label = match < 0 ? ["cluster ", named(level.name[~match])] : named(graph.names[match]);
      return html("button", { id: `match-${i}`, class: "link", onclick: () => go(openingMatch(match)) }, label);
    }
    fill(
      byId("matches"),
      (all.length > whole || whole > 1) && pagedList("match-list", { total: all.length, size: 8 }, item),
    );
  },
);

function renderSearch() {
  if (byId("search").value !== state.query) byId("search").value = state.query;
  fill(byId("answer"), answer(currentMatches()));
  renderMatches();
}

function setUpSearch() {
  const input = byId("search");
  let typed, before; // The state after the latest letter, and the cluster that was open before the first.
  input.oninput = () => {
    const typing = state === typed;
    if (!typing) before = state.vertex === null ? state.cluster : null;
    const { all, whole } = matchesOf(input.value);
    const found = whole ? openingMatch(all[0]) : { cluster: before, vertex: null, cut: "", row: null };
    go({ query: input.value, ...found }, { minor: typing });
    typed = state;
  };
  input.onkeydown = (event) => {
    if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter" && currentMatches().whole) focusDetails();
    else byId("matches").querySelector("button")?.focus();
  };
}
