// The report's tree, and what a search and the chosen measure make of it.

const data = JSON.parse(document.getElementById("data").textContent);

const funcs = data.funcs.map((f) => {
  const [wasm, code, constants, sites, frames, gc, unwind, retained] = f.z;
  return {
    name: f.n, index: f.i, signature: f.s, flags: f.g ?? [], root: f.r,
    wasm, code, constants, sites, frames, gc, unwind, retained, caller: null, node: null,
  };
});
data.funcs.forEach((f, i) => { funcs[i].caller = funcs[f.v - 1] ?? null; });

// A node's weight is its area in the treemap, and bytes and old count only what the search found.
function newNode(parent, kind, name) {
  return {
    parent, kind, name, children: [], func: null, detail: "", count: 0, hue: parent?.hue ?? 250, key: null,
    allBytes: 0, allOld: 0, bytes: 0, old: 0, weight: 0, found: false,
  };
}

const nodes = [];
for (const n of data.nodes) {
  const func = funcs[n.f - 1] ?? null;
  const node = newNode(nodes[n.p] ?? null, n.k, n.n ?? func.name);
  Object.assign(node, { func, detail: n.d ?? "", count: n.c ?? 0, allBytes: n.b, allOld: n.o ?? 0 });
  node.parent?.children.push(node);
  if (func) func.node ??= node;
  nodes.push(node);
}
const root = nodes[0];

// Steps of the golden angle keep the colours of neighbouring groups far apart.
nodes.filter((node) => node.children.length > 0 && node !== root).forEach((node, i) => {
  node.hue = (250 + 137.5 * i) % 360;
});
for (const node of nodes) {
  if (node.children.length === 0 && node.parent) node.hue = node.parent.hue;
}

// weigh keeps the leaves that have every word in their name or in a name above them.
function weigh(search, byChange) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  for (const node of nodes) {
    if (words.length > 0) node.key ??= node.name.toLowerCase();
    node.found = words.length === 0 || node !== root && (node.parent.found || words.every((word) => node.key.includes(word)));
    node.bytes = node.old = node.weight = 0;
  }
  for (let i = nodes.length - 1; i >= 0; i--) {
    const node = nodes[i];
    if (node.children.length === 0 && node.found) {
      node.bytes = node.allBytes;
      node.old = node.allOld;
      node.weight = byChange ? Math.abs(node.bytes - node.old) : Math.max(node.bytes, node.old);
    }
    if (node.parent) {
      node.parent.bytes += node.bytes;
      node.parent.old += node.old;
      node.parent.weight += node.weight;
    }
  }
}

function shownChildren(node) {
  return node.children.filter((child) => child.weight > 0);
}

function shownLeaves(node, leaves = []) {
  for (const child of node.children) {
    if (child.children.length > 0) shownLeaves(child, leaves);
    else if (child.weight > 0) leaves.push(child);
  }
  return leaves;
}

// bundle returns a node that stands for children of parent that are too small to draw.
function bundle(parent, children) {
  const node = newNode(parent, "rest", `${children.length.toLocaleString("en")} smaller`);
  node.children = children;
  node.isBundle = true;
  for (const field of ["allBytes", "allOld", "bytes", "old", "weight"]) {
    node[field] = children.reduce((sum, child) => sum + child[field], 0);
  }
  return node;
}

function statusOf(node) {
  if (node.bytes === node.old) return "same";
  if (node.allOld === 0) return "new";
  if (node.allBytes === 0) return "gone";
  return node.bytes > node.old ? "grown" : "shrunk";
}

const grouped = new Intl.NumberFormat("en");
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

const exact = (n) => grouped.format(n);
const signed = (n, format = exact) => (n > 0 ? "+" : n < 0 ? "−" : "") + format(Math.abs(n));
const percent = (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;

function rounded(bytes) {
  if (bytes >= 999500) return `${threeDigits.format(bytes / 1e6)} MB`;
  return bytes >= 1000 ? `${threeDigits.format(bytes / 1e3)} kB` : `${bytes} B`;
}

function sizeLabel(node) {
  if (!data.isDiff) return rounded(node.bytes);
  return node.bytes === node.old ? "±0" : signed(node.bytes - node.old, rounded);
}

// element is the only way in which anything gets into the page, and it makes text of every string.
function element(tag, properties = {}, ...children) {
  const e = Object.assign(document.createElement(tag), properties);
  e.append(...children);
  return e;
}

const byId = (id) => document.getElementById(id);
