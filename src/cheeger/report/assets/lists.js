// Lists of any length. Only one page of a list is in the document, which keeps the largest reports quick.

const MOST_AT_ONCE = 2000;

/** The page that holds item `at`, of a list whose pages have `size` items unless it is `expanded`. */
function pageOf({ total, size, at, expanded }) {
  const length = expanded ? MOST_AT_ONCE : size;
  const first = length * Math.floor(clamp(at, 0, total - 1) / length);
  return { first, stop: Math.min(total, first + length), length };
}

/** The controls under a list. They call `turn(at, expanded)`. */
function pager(id, list, turn) {
  const { total, size, expanded } = list;
  const { first, stop, length } = pageOf(list);
  if (total <= size) return null;
  const step = (key, text, label, enabled, at) =>
    smallButton(`${id}-${key}`, text, label, enabled, () => turn(at, expanded));
  const more = total <= MOST_AT_ONCE ? "Show all" : `Show ${number(MOST_AT_ONCE)}`;
  return html(
    "div",
    { class: "pager" },
    html("span", { class: "aside" }, `${number(first + 1)}–${number(stop)} of ${number(total)}`),
    total > length && [
      total > 5 * length && step("first", "«", "First page", first > 0, 0),
      step("previous", "‹", "Previous page", first > 0, first - length),
      step("next", "›", "Next page", stop < total, stop),
      total > 5 * length && step("last", "»", "Last page", stop < total, total - 1),
    ],
    smallButton(`${id}-all`, expanded ? "Show fewer" : more, null, true, () => turn(first, !expanded)),
  );
}

/** A list that remembers its own page. `item(i)` returns the contents of item i. */
function pagedList(id, { total, size, at = 0, style = "names" }, item) {
  const node = html("div", { id });
  function turn(at, expanded) {
    const list = { total, size, at, expanded };
    const { first, stop } = pageOf(list);
    const items = range(first, stop).map((i) => html("li", {}, item(i)));
    const shown = html("ul", { class: expanded ? `${style} expanded` : style }, items);
    keepingFocus(() => fill(node, shown, pager(id, list, turn)));
  }
  turn(at, false);
  return node;
}
