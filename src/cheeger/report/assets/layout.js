// Places for the discs of a small graph, so that distances on the page resemble those in the graph.
//
// Discs have a `radius` and a `side`: -1 for the left of a cut, 1 for its right, or 0. Lines have a `tail`, a `head`
// and a `strength` from 0 to 1.

const LAYOUT_ROUNDS = 40;
const CUT_GAP = 22; // Pixels from the cut to the nearest disc.

/** Give each disc an `x` and a `y` within the box. Return the x of the cut. */
function layOut(discs, lines, box) {
  let seed = 1; // The same cluster always looks the same.
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  for (const disc of discs) Object.assign(disc, { x: disc.side + random() - 0.5, y: random() });
  reduceStress(discs, graphDistances(discs, lines), random);
  const divide = fitInto(discs, box);
  separate(discs, box, divide);
  return divide;
}

/** Floyd and Warshall's shortest paths. Strong lines are short, and those across the cut are long. */
function graphDistances(discs, lines) {
  const distances = discs.map((_, i) => Float64Array.from(discs, (_, j) => (i === j ? 0 : Infinity)));
  for (const { tail, head, strength } of lines) {
    const stretch = discs[tail].side === discs[head].side ? 0 : 0.6;
    distances[tail][head] = distances[head][tail] = 1 / (0.5 + strength) + stretch;
  }
  distances.forEach((via, middle) => {
    for (const row of distances) {
      for (let j = 0; j < row.length; j++) row[j] = Math.min(row[j], row[middle] + via[j]);
    }
  });
  const longest = greatest(
    distances.map((row) => greatest(row.filter(Number.isFinite))),
    1,
  );
  return distances.map((row) => row.map((distance) => Math.min(distance, longest)));
}

/** Stress minimisation by stochastic gradient descent (Zheng, Pawar and Goodman), with each disc held to its side. */
function reduceStress(discs, distances, random) {
  const pairs = discs.flatMap((a, i) =>
    discs.slice(0, i).map((b, j) => ({ a, b, wanted: distances[i][j], turn: random() })),
  );
  pairs.sort((p, q) => p.turn - q.turn);
  const widest =
    greatest(
      pairs.map((pair) => pair.wanted),
      1,
    ) ** 2;
  for (let round = 0; round < LAYOUT_ROUNDS; round++) {
    const step = widest * (0.01 / widest) ** (round / (LAYOUT_ROUNDS - 1));
    for (const { a, b, wanted } of pairs) {
      pushApart(a, b, wanted, Math.min(1, step / wanted ** 2));
      if (a.x * a.side < 0) a.x = 0;
      if (b.x * b.side < 0) b.x = 0;
    }
  }
}

/** Move two discs a `share` of the way to the `wanted` distance. */
function pushApart(a, b, wanted, share) {
  const dx = a.x - b.x || 1e-3;
  const dy = a.y - b.y || 1e-3;
  const move = (share * (wanted / Math.sqrt(dx * dx + dy * dy) - 1)) / 2;
  a.x += dx * move;
  a.y += dy * move;
  b.x -= dx * move;
  b.y -= dy * move;
}

/** Stretch each side over its part of the box, which is wider for the side with more discs. */
function fitInto(discs, { left, right, top, bottom }) {
  const stretch = (some, axis, low, high) => {
    const values = some.map((disc) => disc[axis]);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    // A few discs need not fill the box.
    const span = Math.min(high - low, 130 * (most - least) * (axis === "x" ? 1.3 : 1));
    for (const disc of some)
      disc[axis] = (low + high) / 2 + (span * (disc[axis] - (least + most) / 2)) / (most - least || 1);
  };
  const [near, far] = [discs.filter((disc) => disc.side < 0), discs.filter((disc) => disc.side >= 0)];
  const share = Math.sqrt(near.length) / (Math.sqrt(near.length) + Math.sqrt(far.length));
  const divide = left + (right - left) * clamp(share, 0.3, 0.7);
  stretch(discs, "y", top + 8, bottom - 8);
  stretch(near, "x", left + 24, divide - CUT_GAP - 8);
  stretch(far, "x", near.length ? divide + CUT_GAP + 8 : left + 24, right - 24);
  return divide;
}

function separate(discs, { left, right, top, bottom }, divide) {
  for (let round = 0; round < LAYOUT_ROUNDS; round++) {
    discs.forEach((a, i) => {
      for (let j = 0; j < i; j++) {
        const b = discs[j];
        const room = a.radius + b.radius + 4;
        if ((a.x - b.x) ** 2 + (a.y - b.y) ** 2 < room ** 2) pushApart(a, b, room, 1);
      }
    });
    for (const disc of discs) {
      const [low, high] = [disc.side > 0 ? divide + CUT_GAP : left, disc.side < 0 ? divide - CUT_GAP : right];
      disc.x = clamp(disc.x, low + disc.radius, high - disc.radius);
      disc.y = clamp(disc.y, top + disc.radius, bottom - disc.radius);
    }
  }
}
