"use strict";
// Names reach the page only as text nodes, never as markup.

const PAGE = 25;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const number = (count) => count.toLocaleString("en-US");
const counted = (count, one, many) => `${number(count)} ${count === 1 ? one : many}`;
const tone = (cluster) => data.status?.[cluster] ?? "plain";
const list = (column, starts, cluster) => column.slice(starts[cluster], starts[cluster + 1]);

const columns = [
  ["name", "cluster"], ["size", "size"], ["outside", "outside"], ["lower", "inside lower"], ["upper", "inside upper"],
  ["cutSize", "cut off"], ["verdict", "verdict"], ["status", "status"],
].filter(([key]) => data[key]);
const view = { order: data.worstFirst, rows: data.worstFirst, first: 0, selected: data.worstFirst[0] };

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function comparison(key) {
  if (key === "name") {
    const { compare } = new Intl.Collator("en", { numeric: true });
    return (a, b) => compare(data.name[a], data.name[b]);
  }
  const worstFirst = { status: ["weak", "undecided", "certified"], verdict: ["splits", "loose", "sound", "single"] }[key];
  const values = data[key].map((text) => (worstFirst ? worstFirst.indexOf(text) : Number(text) || 0));
  return (a, b) => values[a] - values[b];
}

function sortBy(key, header) {
  const descending = header.ariaSort === "ascending", compare = comparison(key);
  for (const other of header.parentNode.children) other.ariaSort = null;
  header.ariaSort = descending ? "descending" : "ascending";
  view.order = [...data.worstFirst].sort(descending ? (a, b) => compare(b, a) : compare);
  filter();
}

function filter() {
  const query = byId("search").value.trim().toLowerCase();
  const matches = (name) => name.toLowerCase().includes(query);
  const lists = (side, i) => list(data[side], data.starts[side], i).some((vertex) => matches(data.vertexNames[vertex]));
  view.rows = view.order.filter((i) => matches(data.name[i]) || lists("near", i) || lists("far", i));
  showRows(0);
}

function showRows(first) {
  const shown = view.rows.slice(first, first + PAGE), total = view.rows.length;
  view.first = first;
  byId("clusters").tBodies[0].replaceChildren(...shown.map(row));
  byId("range").textContent = total ? `${number(first + 1)}–${number(first + shown.length)} of ${number(total)}` : "No match";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= total;
}

function row(cluster) {
  const text = (value) => (typeof value === "number" ? number(value) : value);
  const node = element("tr", tone(cluster), ...columns.map(([key]) => element("td", key, text(data[key][cluster]))));
  node.tabIndex = 0;
  node.ariaCurrent = cluster === view.selected;
  node.onclick = node.onfocus = () => {
    for (const other of node.parentNode.children) other.ariaCurrent = other === node;
    view.selected = cluster;
    showCut(cluster);
    drawChart();
  };
  return node;
}

function showCut(cluster) {
  const size = data.size[cluster], cutSize = data.cutSize[cluster], edgeCount = data.edgeCount[cluster];
  const title = element("h2", "", `The weakest cut of cluster ${data.name[cluster]}`);
  const side = (key, heading, total) => {
    const names = list(data[key], data.starts[key], cluster).map((vertex) => element("li", "", data.vertexNames[vertex]));
    const more = total > names.length ? `The first ${number(names.length)} of ${number(total)}.` : "";
    return element("div", key, element("h3", "", heading), element("ul", "names", ...names), element("div", "aside", more));
  };
  if (size === 1) {
    byId("cut").replaceChildren(title, element("p", "", "A single vertex has no cut."), side("far", "Its vertex", 1));
    return;
  }
  const [tails, weights, heads] = [data.tails, data.weights, data.heads].map((x) => list(x, data.starts.edges, cluster));
  const cells = tails.flatMap((tail, i) => [data.vertexNames[tail], weights[i], data.vertexNames[heads[i]]]);
  const link = edgeCount ? counted(edgeCount, "edge joins", "edges join") : "No edge joins";
  const edgeHeading = tails.length < edgeCount ? "The heaviest edges across it" : "The edges across it";
  byId("cut").replaceChildren(
    title,
    element("p", "", `${link} ${counted(cutSize, "vertex", "vertices")} to the other ${number(size - cutSize)}. `,
      `The conductance is ${data.upper[cluster]}.`),
    element("div", "sides", side("near", "Cut off", cutSize), side("far", "The rest", size - cutSize)),
    element("h3", "", edgeCount ? `${edgeHeading}, with weights` : ""),
    element("div", "edges", ...cells.map((cell) => element("span", "", cell))),
  );
}

const [outside, lower, upper] = [data.outside, data.lower, data.upper].map((column) => column.map(Number));
const positive = [...lower, ...upper, data.threshold].filter((value) => value > 0);
const decades = Math.ceil(-Math.log10(positive.reduce((a, b) => Math.min(a, b), 0.1)));
const widest = Math.ceil(outside.reduce((a, b) => Math.max(a, b), 0.01) * 20) / 20;

function drawChart() {
  const canvas = byId("chart"), width = canvas.clientWidth, height = canvas.clientHeight;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d"), style = getComputedStyle(canvas);
  const use = (color) => (pen.fillStyle = style.getPropertyValue(`--${color}`));
  const [left, right, top, zero] = [72, width - 20, 10, height - 44];
  // The scale is logarithmic, with 0 on a line of its own below it.
  const x = (value) => left + 8 + ((right - left - 8) * value) / widest;
  const y = (value) => (value > 0 ? top - ((zero - 20 - top) * Math.log10(value)) / decades : zero);
  const label = (text, across, down, textAlign) => {
    use("faint");
    Object.assign(pen, { textAlign, textBaseline: "middle", font: "12px system-ui, sans-serif" }).fillText(text, across, down);
  };
  const rule = (value, color) => {
    use(color);
    pen.fillRect(left, Math.round(y(value)), right - left, 1);
  };
  pen.scale(devicePixelRatio, devicePixelRatio);
  const ticks = [0];
  for (let power = 0; power <= decades; power += Math.ceil(decades / 7)) ticks.push(Number(`1e-${power}`));
  for (const tick of ticks) {
    rule(tick, "line");
    label(tick > 0 && tick < 1e-4 ? tick.toExponential() : tick, left - 6, y(tick), "right");
  }
  for (let i = 0; i <= 5; i++) label(Number(((widest * i) / 5).toFixed(2)), x((widest * i) / 5), zero + 14, "center");
  label("outside conductance", (left + right) / 2, height - 10, "center");
  pen.rotate(-Math.PI / 2);
  label("inside conductance", -(top + zero) / 2, 10, "center");
  pen.rotate(Math.PI / 2);
  if (data.threshold > 0) {
    rule(data.threshold, "faint");
    label("threshold", right, y(data.threshold) + 9, "right");
  }
  const drawn = new Set(), dot = data.name.length > 500 ? 1.5 : 3;
  for (const i of [...data.worstFirst].reverse()) {
    const [across, high, low] = [x(outside[i]), y(upper[i]), y(isNaN(lower[i]) ? upper[i] : lower[i])].map(Math.round);
    if (drawn.size === drawn.add((across * 4096 + high) * 4096 + low).size) continue;
    use(tone(i));
    pen.fillRect(across - 0.5, high, 1, low - high);
    pen.fillRect(across - dot, high - dot, 2 * dot, 2 * dot);
  }
  pen.lineWidth = 1.5;
  pen.strokeRect(x(outside[view.selected]) - 6, y(upper[view.selected]) - 6, 12, 12);
}

if (data.name.length) {
  document.querySelector("main").hidden = false;
  for (const [key, title] of columns) {
    const header = element("th", key, element("button", "", title));
    header.onclick = () => sortBy(key, header);
    byId("clusters").tHead.rows[0].append(header);
  }
  byId("search").oninput = filter;
  byId("previous").onclick = () => showRows(view.first - PAGE);
  byId("next").onclick = () => showRows(view.first + PAGE);
  addEventListener("resize", drawChart);
  showRows(0);
  showCut(view.selected);
  drawChart();
}
