// The report's tree, and what a search and the chosen measure make of it.

const data = JSON.parse(byId("data").textContent);
const isDiff = data.kind === "diff";

// The data refers to the entries of its lists by numbers that count from one.
const textAt = (ref) => data.texts[ref - 1] ?? "";

const funcs = data.funcs.map((f) => {
  const [bytes, wasm, code, constants, sites, frames, gc, unwind, retained] = f.z;
  return {
    name: textAt(f.n), index: f.i, signature: textAt(f.s), flags: f.g ?? [], nodeRef: f.o, callerRefs: f.v ?? [],
    roots: (f.r ?? []).map(([kind, name]) => ({ kind: textAt(kind), name: textAt(name) })),
    bytes, wasm, code, constants, sites, frames, gc, unwind, retained,
  };
});
const funcAt = (ref) => funcs[ref - 1] ?? null;

// A node's weight is its area in the treemap. That, bytes and old count only what the search found,
// and matches is the number of leaves that it found.
function newNode(parent, kind, name) {
  return {
    parent, kind, name, children: [], func: null, detail: "", count: 0, oldCount: 0, isLabel: true, absence: "", intoRefs: [],
    image: parent?.image ?? null, hue: parent?.hue ?? 250, key: null, pieces: null, ranks: null,
    allBytes: 0, allOld: 0, bytes: 0, old: 0, weight: 0, found: false, matches: 0,
  };
}

// absent holds the functions that are not in the tree. Only a search lists them.
const absent = newNode(null, "rest", "");

const everyNode = [];
const nodeAt = (ref) => everyNode[ref - 1] ?? null;
for (const n of data.nodes) {
  const node = newNode(n.a ? absent : nodeAt(n.p), textAt(n.k), textAt(n.n));
  Object.assign(node, {
    func: funcAt(n.f), detail: textAt(n.d), isLabel: n.l ?? false, absence: textAt(n.a), intoRefs: n.t ?? node.intoRefs,
    image: data.images[n.m - 1] ?? node.image, count: n.c ?? 0, oldCount: n.e ?? 0, allBytes: n.b ?? 0, allOld: n.o ?? 0,
  });
  // The nodes of one function share this list. There are several only if --by divides it.
  node.pieces = nodeAt(n.w)?.pieces ?? [];
  node.pieces.push(node);
  node.parent?.children.push(node);
  everyNode.push(node);
}
const nodes = everyNode.filter((node) => !node.absence);
const root = absent.parent = nodes[0];

const isGroup = (node) => node.children.length > 0;
const sum = (list, field) => list.reduce((total, item) => total + item[field], 0);

// Steps of the golden angle keep the colours of neighbouring groups far apart.
nodes.filter((node) => isGroup(node) && node !== root).forEach((node, i) => {
  node.hue = (250 + 137.5 * i) % 360;
});
for (const node of nodes) {
  if (!isGroup(node) && node.parent) node.hue = node.parent.hue;
}

let weighed = {};

const weightOf = ({ bytes, old }) => weighed.area === "change" ? Math.abs(bytes - old) : Math.max(bytes, old);

// weigh keeps the leaves that have every word in their own name, or in that of a group above them.
// The page's own labels, such as "code" and "(no package)", stand for nothing in them.
function weigh(search, area) {
  if (search === weighed.search && area === weighed.area) return;
  weighed = { search, area };
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const hasWords = (node) => words.every((word) => (node.key ??= node.name.toLowerCase()).includes(word));
  for (const node of nodes) {
    const canMatch = node !== root && (!node.isLabel || !isGroup(node) && node.kind === "section");
    node.found = words.length === 0 || node.parent?.found || canMatch && hasWords(node);
    node.bytes = node.old = node.weight = node.matches = 0;
  }
  for (const node of absent.children) node.matches = Number(words.length > 0 && hasWords(node));
  for (let i = nodes.length - 1; i >= 0; i--) {
    const node = nodes[i];
    if (!isGroup(node) && node.found) {
      node.bytes = node.allBytes;
      node.old = node.allOld;
      node.weight = weightOf(node);
      node.matches = Number(words.length > 0);
    }
    if (node.parent) {
      node.parent.bytes += node.bytes;
      node.parent.old += node.old;
      node.parent.weight += node.weight;
      node.parent.matches += node.matches;
    }
  }
  bundles.clear();
}

// ranked returns the children that have an area, heaviest first.
function ranked(node) {
  return node.children.filter((child) => child.weight > 0).sort((a, b) => b.weight - a.weight);
}

// A table also lists what a search found that has no area: what is unchanged, or absent.
const isListed = (node) => node.weight > 0 || node.matches > 0;

// gather lists the outermost nodes under top that are wanted. The pieces of a function are one row,
// which has the first of them as its node.
function gather(top, isWanted) {
  const rows = [], joined = new Map();
  const visit = (node) => {
    if (node.bytes + node.old + node.matches === 0) return;
    if (!isWanted(node)) {
      node.children.forEach(visit);
    } else if (node.pieces.length === 1) {
      rows.push(node);
    } else {
      const row = joined.get(node.pieces) ?? { ...node, node, bytes: 0, old: 0 };
      joined.set(node.pieces, row);
      row.bytes += node.bytes;
      row.old += node.old;
      row.weight = weightOf(row);
    }
  };
  top.children.forEach(visit);
  if (top === root) absent.children.forEach(visit);
  return [...rows, ...joined.values()].filter(isListed);
}

const functionsUnder = (top) => gather(top, (node) => node.kind === "function");
const itemsUnder = (top) => gather(top, (node) => !isGroup(node));

// whole returns a node's sizes, whatever the search, and for a function all its pieces together.
function whole(node) {
  return { bytes: sum(node.pieces, "allBytes"), old: sum(node.pieces, "allOld") };
}

// bundles has those that were made since the weights last changed, by parent and ranks.
const bundles = new Map();

// bundle returns a node that stands for some of parent's ranked children, which are too small to draw.
function bundle(parent, list, start, end) {
  if (!bundles.has(parent)) bundles.set(parent, new Map());
  const made = bundles.get(parent), ranks = `${start + 1}-${end}`;
  if (!made.has(ranks)) {
    const children = list.slice(start, end), lightest = exact(children.at(-1).weight), heaviest = exact(children[0].weight);
    const name = end === list.length ? `${exact(children.length)} smaller`
      : `${exact(children.length)} of ${lightest === heaviest ? "" : `${lightest} to `}${heaviest} B`;
    const node = Object.assign(newNode(parent, "rest", name), { children, ranks });
    node.pieces = [node];
    for (const field of ["allBytes", "allOld", "bytes", "old", "weight"]) node[field] = sum(children, field);
    made.set(ranks, node);
  }
  return made.get(ranks);
}

function statusOf(node) {
  if (node.bytes === node.old) return "same";
  const canAppear = node.kind !== "rest" || node.ranks;
  if (canAppear && whole(node).old === 0) return "new";
  if (canAppear && whole(node).bytes === 0) return "gone";
  return node.bytes > node.old ? "grown" : "shrunk";
}

function sizeLabel(node) {
  if (!isDiff) return rounded(node.bytes);
  return node.bytes === node.old ? "±0" : signed(node.bytes - node.old, rounded);
}

// shareOf gives bytes as a share of the node's image, as the command does.
function shareOf(node, bytes) {
  return percent(bytes, node.image?.bytes ?? (data.kind === "duplicates" ? sum(data.images, "bytes") : root.allBytes));
}

// ancestry returns the nodes from the root to a node.
function ancestry(node) {
  return node ? [...ancestry(node.parent), node] : [];
}
