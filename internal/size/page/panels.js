
// The table and the panel of details.

const ofFunc = (field) => (node) => node.func?.[field];
const change = (node) => node.bytes - node.old;
const direction = (n) => n > 0 ? "up" : n < 0 ? "down" : "";

const columns = [
  { title: "Name", value: (node) => node.name, isWords: true },
  { title: "In", value: (node) => node.parent.name, isWords: true },
  ...data.isDiff ? [
    { title: "Status", value: statusOf, isWords: true },
    { title: "Old", value: (node) => node.old },
    { title: "New", value: (node) => node.bytes },
    { title: "Change", value: change, format: signed, rank: (node) => Math.abs(change(node)), isDefault: true },
  ] : [
    { title: "Bytes", value: (node) => node.bytes, isDefault: true },
    { title: "Share", value: (node) => node.bytes, format: (n) => percent(n, root.allBytes) },
    { title: "Wasm", value: ofFunc("wasm") },
    { title: "Sites", value: ofFunc("sites") },
    { title: "Retained", value: ofFunc("retained") },
  ],
];

const rowsAtOnce = 100;

class Table {
  #list = [];
  #rows = new Map();
  #column = columns.find((column) => column.isDefault);
  #descending = true;

  constructor(onSelect, onOpen) {
    Object.assign(this, { onSelect, onOpen });
    byId("headings").append(...columns.map((column) => element("th", { scope: "col", className: column.isWords ? "words" : "" },
      element("button", { type: "button", onclick: () => this.#sortBy(column) }, column.title))));
    byId("more").onclick = () => this.#extend()?.focus();
  }

  show(list) {
    const { value, rank = value } = this.#column, sign = this.#descending ? -1 : 1;
    this.#list = list.map((node) => [rank(node) ?? -1, node])
      .sort(([a], [b]) => a < b ? -sign : a > b ? sign : 0).map(([, node]) => node);
    columns.forEach((column, i) => {
      byId("headings").children[i].ariaSort = column !== this.#column ? null : this.#descending ? "descending" : "ascending";
    });
    this.#rows.clear();
    byId("rows").replaceChildren();
    byId("scroller").scrollTop = 0;
    const first = this.#extend();
    if (first) first.tabIndex = 0;
  }

  mark(node) {
    this.marked = node;
    for (const [other, row] of this.#rows) row.ariaCurrent = other === node ? "true" : null;
  }

  #sortBy(column) {
    this.#descending = column === this.#column ? !this.#descending : !column.isWords;
    this.#column = column;
    this.show(this.#list);
  }

  // extend adds some rows, and returns the first.
  #extend() {
    const rows = this.#list.slice(this.#rows.size, this.#rows.size + rowsAtOnce).map((node) => this.#row(node));
    byId("rows").append(...rows);
    byId("more").hidden = this.#rows.size === this.#list.length;
    byId("listed").textContent = (byId("more").hidden ? "" : `${exact(this.#rows.size)} of `) + items(this.#list.length);
    this.mark(this.marked);
    return rows[0];
  }

  #row(node) {
    const row = element("tr", { tabIndex: -1 }, ...columns.map(({ value, format = exact, isWords }) => {
      const v = value(node);
      if (isWords) return element("td", { className: "words", title: v }, v);
      return element("td", { className: value === change ? direction(v) : "" }, v === undefined ? "" : format(v));
    }));
    row.onfocus = () => {
      for (const other of this.#rows.values()) other.tabIndex = other === row ? 0 : -1;
      this.onSelect(node);
    };
    row.ondblclick = () => this.onOpen(node);
    row.onkeydown = (event) => {
      if (event.key === "ArrowDown") (row.nextElementSibling ?? this.#extend())?.focus();
      else if (event.key === "ArrowUp") row.previousElementSibling?.focus();
      else if (event.key === "Enter") this.onOpen(node);
      else return;
      event.preventDefault();
    };
    this.#rows.set(node, row);
    return row;
  }
}

const items = (n) => `${exact(n)} ${n === 1 ? "item" : "items"}`;

function factsOf(node) {
  const f = node.func, delta = node.allBytes - node.allOld;
  const facts = data.isDiff
    ? [["Old", exact(node.allOld)], ["New", exact(node.allBytes)], ["Change", element("span", { className: direction(delta) }, signed(delta))]]
    : [["Bytes", exact(node.allBytes)], ["Share", percent(node.allBytes, root.allBytes)]];
  if (node.children.length > 0 && node.bytes !== node.allBytes) facts.push(["Found by the search", exact(node.bytes)]);
  if (!f) return node.count > 0 ? [...facts, ["Functions", exact(node.count)]] : facts;
  return [
    ...facts, ["Retained", exact(f.retained)], ["Code", exact(f.code)], ["Jump tables and constants", exact(f.constants)],
    ["Frame table", exact(f.frames)], ["GC and handler tables", exact(f.gc)],
    ["Unwind, in the debug file", exact(f.unwind)], ["Wasm", exact(f.wasm)],
    ["Patched sites", exact(f.sites)], ["Index", String(f.index)], ["Flags", f.flags.join(", ")],
  ].filter(([name, value], i) => i < facts.length || name === "Index" || value !== "0" && value !== "");
}

function showDetails(node, reveal) {
  const link = (name, target) => element("button", { type: "button", title: name, disabled: !target, onclick: () => reveal(target) }, name);
  const panel = byId("details");
  panel.replaceChildren(
    element("p", { className: "kind" }, node.kind),
    element("h2", {}, node.name),
    element("p", { className: "detail" }, node.func?.signature ?? node.detail),
    element("dl", {}, ...factsOf(node).flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)])),
  );
  const chain = [];
  for (let f = node.func; f; f = f.caller) chain.push(f);
  if (chain.at(-1)?.root) {
    const list = element("ol", { id: "chain" }, element("li", {}, `From ${chain.at(-1).root}`));
    for (const f of chain.reverse()) list.append(element("li", {}, link(f.name, f !== node.func && f.node)));
    panel.append(element("h3", {}, "Why it is here"), list);
  }
  const largest = shownChildren(node).sort((a, b) => b.weight - a.weight).slice(0, 12);
  if (largest.length > 0) {
    panel.append(element("h3", {}, "Largest in it"), element("ol", { id: "largest" },
      ...largest.map((child) => element("li", {}, link(child.name, child), sizeLabel(child)))));
  }
}
