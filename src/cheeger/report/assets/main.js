// Drawing the page from the state, and the controls that belong to the whole page.

const renderOpening = whenChanged(
  () => [level],
  () => fill(byId("opening"), byId(`opening-${state.level}`).content.cloneNode(true)),
);

function render() {
  renderOpening();
  renderSearch();
  byId("clusters").hidden = byId("map").hidden = level.k === 0;
  renderTable();
  renderDetails();
  if (level.k > 0) renderMap();
  renderChart();
  if (graph.levelCount > 1) markInTree();
}

/** The page follows the system's theme until the reader asks for the other. */
function setUpTheme() {
  const [button, style] = [byId("theme"), document.documentElement.style];
  const system = matchMedia("(prefers-color-scheme: dark)");
  const other = () => ((style.colorScheme ? style.colorScheme === "dark" : system.matches) ? "light" : "dark");
  const relabel = () => (button.textContent = other() === "dark" ? "Dark theme" : "Light theme");
  button.onclick = () => {
    style.colorScheme = other();
    relabel();
  };
  system.onchange = relabel;
  relabel();
  button.hidden = false;
}

function onShortcut(event) {
  if (event.key === "/" && event.target !== byId("search") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    byId("search").focus();
    byId("search").select();
  } else if (event.key === "Escape" && byId("details").contains(event.target)) {
    (byId(`row-${chosenCluster()}`) ?? byId("search")).focus();
  }
}

setUpTheme();
setUpSearch();
setUpHierarchy();
addEventListener("keydown", onShortcut);
addEventListener("popstate", () => show(stateInAddress()));
addEventListener("resize", () => show(state));
await show(stateInAddress());
