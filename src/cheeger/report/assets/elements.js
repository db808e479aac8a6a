// Making elements and wording numbers. Names reach the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const range = (start, stop) => Array.from({ length: stop - start }, (_, i) => start + i);
const greatest = (values, least = 0) => values.reduce((a, b) => Math.max(a, b), least);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** Replace a node's children. Arrays are flattened, and null and false are left out. */
function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

function build(node, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node[key] = value;
    else if (value != null) node.setAttribute(key, value);
  }
  return fill(node, children);
}

const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

// Parsed from markup, so that the page holds no web address, not even as a namespace.
const SVG = Object.assign(html("div"), { innerHTML: "<svg></svg>" }).firstChild.namespaceURI;
const svg = (tag, attributes = {}, ...children) => build(document.createElementNS(SVG, tag), attributes, children);

const aside = (...children) => html("p", { class: "aside" }, children);

/** A user's name, which keeps its own direction of writing and cannot change that of its sentence. */
const named = (name) => html("bdi", { dir: "auto" }, name.trim() ? name : `“${name}”`);

function shortened(name, length) {
  const letters = [...name];
  // Long names, such as paths and ids, often differ only at the end.
  const half = Math.floor(length / 2);
  return letters.length > length ? `${letters.slice(0, half).join("")}…${letters.slice(1 - half).join("")}` : name;
}

/** A small button. It is never `disabled`, which would throw the keyboard's focus away. */
function smallButton(id, text, label, enabled, action) {
  const attributes = { id, class: "quiet", title: label, "aria-label": label, "aria-disabled": !enabled };
  return html("button", { ...attributes, onclick: () => enabled && action() }, text);
}

/** Run `update`, and return the focus to the control that has taken the place of the focused one. */
function keepingFocus(update) {
  const focused = document.activeElement;
  update();
  if (focused.id && !focused.isConnected) byId(focused.id)?.focus({ preventScroll: true });
}

/** The width that a picture has inside a card. */
function innerWidthOf(card) {
  const style = getComputedStyle(card);
  return Math.max(200, card.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight));
}

const number = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 }).format;
const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
const vertexCount = (count) => counted(count, "vertex", "vertices");

/** A weight: whole from 100 up, as in 1,234, and otherwise in three digits. */
function amount(value) {
  if (value >= 100 && value < 1e7) return number(value);
  const rounded = Number(value.toPrecision(3));
  if (value >= 1e15 || (value > 0 && value < 1e-4)) return rounded.toExponential();
  return value < 100 ? String(rounded) : number(rounded);
}
