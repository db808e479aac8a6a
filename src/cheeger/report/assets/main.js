// Drawing the page from the state, and the controls that belong to the whole page.

function render() {
  [...byId("openings").children].forEach((opening, i) => (opening.inert = i !== state.level));
  renderSearch();
  byId("clusters").hidden = level.k === 0;
  byId("map").hidden = level.k < 2;
  renderTable();
  renderDetails();
  if (level.k > 1) renderMap();
  renderChart();
  renderHierarchy();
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

for (const entry of document.querySelectorAll(".on-links")) entry.hidden = !graph.weighted;
setUpTheme();
setUpSearch();
addEventListener("keydown", onShortcut);
addEventListener("popstate", () => show(stateInAddress()));
addEventListener("resize", () => show(state));
await show(stateInAddress());
