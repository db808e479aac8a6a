// The data that packing.py wrote: `graph`, which all levels share, and a level for each clustering.

const ARRAYS = { uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, float64: Float64Array };
const UNASSIGNED = -1;

async function unpackArray({ dtype, deflated }) {
  const text = atob(deflated);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("deflate"));
  if (dtype === "text") return new Response(stream).json();

  const source = new Uint8Array(await new Response(stream).arrayBuffer());
  const width = ARRAYS[dtype].BYTES_PER_ELEMENT;
  const count = source.length / width;
  const bytes = new Uint8Array(source.length);
  for (let plane = 0; plane < width; plane++) {
    for (let i = 0; i < count; i++) bytes[i * width + plane] = source[plane * count + i];
  }
  return new ARRAYS[dtype](bytes.buffer);
}

async function unpack(value) {
  if (value?.deflated !== undefined) return unpackArray(value);
  if (value === null || typeof value !== "object") return value;
  await Promise.all(Object.keys(value).map(async (key) => (value[key] = await unpack(value[key]))));
  return value;
}

const readData = (id) => unpack(JSON.parse(byId(id).textContent));
const graph = await readData("graph-data");

/** One clustering: the columns of clusters.py, and what follows from them. Vertices are numbered in order of name. */
class Level {
  constructor(data) {
    Object.assign(this, data);
    this.k = this.name.length;
    this.unassigned = graph.names.length - this.size.reduce((a, b) => a + b, 0);

    // A counting sort. Slot 0 is for the unassigned vertices.
    this.starts = new Uint32Array(this.k + 2);
    for (let slot = 0; slot <= this.k; slot++) {
      this.starts[slot + 1] = this.starts[slot] + (slot ? this.size[slot - 1] : this.unassigned);
    }
    const next = this.starts.slice();
    this.vertices = new Uint32Array(graph.names.length);
    this.label.forEach((slot, vertex) => (this.vertices[next[slot]++] = vertex));
  }

  clusterOf(vertex) {
    return this.label[vertex] - 1;
  }

  members(cluster) {
    return this.vertices.subarray(this.starts[cluster + 1], this.starts[cluster + 2]);
  }

  /** The name of the cluster's vertex of highest degree, by which a reader may know it. */
  hub(cluster) {
    return graph.names[bestConnected(this.members(cluster))];
  }

  toneOf(cluster) {
    return graph.tones[this.tone[cluster]];
  }

  kind(word) {
    return this.kinds.find((kind) => kind.word === word);
  }

  kindsOf(cluster) {
    return this.kinds.filter((kind) => kind.members[cluster]);
  }

  is(cluster, word) {
    return Boolean(this.kind(word)?.members[cluster]);
  }

  inside(cluster) {
    const [lower, upper] = [this.lower[cluster], this.upper[cluster]];
    if (this.size[cluster] === 1) return "–";
    if (lower === upper || upper === "0") return upper;
    return this.certified ? `${lower} to ${upper}` : `at most ${upper}`;
  }

  weakestLink(cluster) {
    return this.size[cluster] > 1 ? this.links.texts[cluster] : "–";
  }

  /** The cluster's size and verdicts. */
  standing(cluster) {
    return [vertexCount(this.size[cluster]), ...this.kindsOf(cluster).map((kind) => kind.word)].join(", ");
  }

  describe(cluster) {
    return `Cluster ${this.name[cluster]}: ${this.standing(cluster)}`;
  }
}

const bestConnected = (vertices) => vertices.reduce((a, b) => (graph.degrees[b] > graph.degrees[a] ? b : a));

/** The positions of a cluster's items in `lists`, which has a list for every cluster. */
const itemsOf = (lists, cluster) => range(lists.starts[cluster], lists.starts[cluster + 1]);
