// The table. It makes rows as they are scrolled to, and drops columns before it squeezes the names.

const ofFunc = (field) => (node) => node.func?.[field];
const change = (node) => node.bytes - node.old;
const groupName = (node) => node.absence ? "" : node.parent.name;

// briefPath drops the folders and the file's name that the paths of all the images start or end with.
function briefPath(path) {
  const all = data.images.map((image) => image.name.split("/")), own = path.split("/");
  const isCommon = (i) => all.every((other) => other.at(i) === own.at(i));
  let start = 0, end = own.length;
  while (start < end - 1 && isCommon(start)) start++;
  while (start < end - 1 && isCommon(end - 1 - own.length)) end--;
  return own.slice(start, end).join("/") + (end < own.length ? "/…" : "");
}

// A column has an id as --sort does. Those with the highest spare are dropped first. A click on its
// heading goes through its orders, each of which has a sign, and may rank by another value.
const falling = { sign: -1, mark: "↓" }, rising = { sign: 1, mark: "↑" };
const words = (id, title, value, more) => ({ id, title, value, isWords: true, brief: (text) => text, orders: { [id]: rising, [`-${id}`]: falling }, ...more });
const numbers = (id, title, value, more) => ({ id, title, value, format: exact, orders: { [id]: falling, [`-${id}`]: rising }, ...more });

const nameColumn = words("name", "Name", (node) => node.name);
const sizeColumn = isDiff
  ? numbers("growth", "Change", change, {
    format: (n) => signed(n), hint: "Sorts by the size of the change, by growth, and by shrinkage",
    orders: { change: { sign: -1, mark: "±", rank: (node) => Math.abs(change(node)) }, growth: falling, "-growth": rising },
  })
  : numbers("bytes", "Bytes", (node) => node.bytes);

const columns = [
  nameColumn,
  ...data.images.length > 1 && !isDiff ? [words("image", "Image", (node) => node.image?.name ?? "", { brief: briefPath })] : [],
  ...nodes.some((node) => isGroup(node) && node !== root && !["image", "category"].includes(node.kind)) ? [words("in", "In", groupName, { spare: 4 })] : [],
  ...isDiff ? [
    words("status", "Status", (node) => node.absence ? "" : statusOf(node), { spare: 1 }),
    numbers("old", "Old", (node) => node.old, { spare: 3 }),
    numbers("bytes", "New", (node) => node.bytes, { spare: 2 }),
    sizeColumn,
  ] : [
    sizeColumn,
    numbers("share", "Share", (node) => node.bytes / (node.image?.bytes ?? 1), { format: (_, node) => shareOf(node, node.bytes), spare: 2 }),
    ...funcs.length > 0 ? [
      numbers("wasm", "Wasm", ofFunc("wasm"), { spare: 3 }),
      numbers("sites", "Sites", ofFunc("sites"), { spare: 5 }),
      numbers("retained", "Retained", ofFunc("retained"), { spare: 1 }),
    ] : [],
  ],
];

const columnOf = (order) => columns.find((column) => Object.hasOwn(column.orders, order));

const rowsAtOnce = 100;
const cellPadding = 16;
const leastNameWidth = 330;
const mostWordsWidth = 120;

function cellText(column, node) {
  if (node.absence && !column.isWords) return column === sizeColumn ? node.absence : "";
  const value = column.value(node);
  return column.isWords ? value : value === undefined ? "" : column.format(value, node);
}

// widthFor returns the width that shows a column's heading and all its numbers, or most of its words.
function widthFor(column) {
  const all = [...nodes, ...new Map(absent.children.map((node) => [node.absence, node])).values()];
  let texts;
  if (column.isWords) {
    texts = new Set(all.slice(1).map(column.value));
  } else {
    // No row has more than the root, or than the largest function.
    const most = Math.max(root.allBytes, root.allOld), largest = funcs.reduce((n, f) => Math.max(n, f[column.id] ?? 0), 0);
    const widest = { share: "100.0%", growth: signed(most), old: exact(most), bytes: exact(most) }[column.id] ?? exact(largest);
    texts = [widest.replace(/\d/g, "0"), ...column === sizeColumn ? all.slice(nodes.length).map((node) => node.absence) : []];
  }
  let width = rulers.heading(`${column.title} ↓`);
  for (const text of texts) {
    if (width < mostWordsWidth) width = Math.max(width, rulers.plain(text));
  }
  return Math.ceil(column.isWords ? Math.min(width, mostWordsWidth) : width) + cellPadding + 2;
}

class Table {
  #list = [];
  #order = "";
  #rows = new Map();
  #marked = null;
  #wanted;
  // widths has the columns that are shown.
  #widths = new Map();

  // onSelect also gets the gesture, as Address.write takes it.
  constructor({ onSelect, onOpen, onSort }) {
    Object.assign(this, { onSelect, onOpen, onSort });
    this.#wanted = new Map(columns.map((column) => [column, column === nameColumn ? 0 : widthFor(column)]));
    byId("headings").append(...columns.map((column) => element("th", { scope: "col", className: column.isWords ? "words" : "" },
      element("button", { type: "button", title: column.hint ?? "", onclick: () => this.#sortBy(column) }, column.title))));
    byId("more").onclick = () => this.#extend()?.focus();
    const scroller = byId("scroller");
    scroller.onscroll = () => {
      if (scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight) this.#extend();
    };
  }

  show(list, order) {
    const column = columnOf(order), { sign, rank = column.value } = column.orders[order];
    this.#order = order;
    this.#list = list.map((node) => [rank(node) ?? -1, node])
      .sort(([a, m], [b, n]) => Boolean(m.absence) - Boolean(n.absence) || (a < b ? -sign : a > b ? sign : n.bytes - m.bytes)).map(([, node]) => node);
    byId("scroller").scrollTop = 0;
    this.#fill(rowsAtOnce);
  }

  // refit follows a change of the window's width.
  refit() {
    const { scrollTop } = byId("scroller");
    this.#fill(this.#rows.size);
    byId("scroller").scrollTop = scrollTop;
  }

  mark(node) {
    this.#marked = node;
    for (const [other, row] of this.#rows) row.ariaCurrent = other.pieces === node?.pieces ? "true" : null;
  }

  selectFirst() {
    this.#moveTo(byId("rows").firstElementChild);
  }

  #sortBy(column) {
    const orders = Object.keys(column.orders);
    this.onSort(orders[(orders.indexOf(this.#order) + 1) % orders.length]);
  }

  #fill(count) {
    const sorted = columnOf(this.#order), room = byId("scroller").clientWidth;
    this.#widths = new Map(this.#wanted);
    const nameWidth = () => room - [...this.#widths.values()].reduce((a, b) => a + b);
    for (const column of columns.filter((c) => c.spare && c !== sorted).sort((a, b) => b.spare - a.spare)) {
      if (nameWidth() < leastNameWidth) this.#widths.delete(column);
    }
    this.#widths.set(nameColumn, nameWidth());
    columns.forEach((column, i) => {
      const heading = byId("headings").children[i], order = column.orders[this.#order];
      heading.hidden = !this.#widths.has(column);
      heading.style.width = column === nameColumn ? "" : `${this.#wanted.get(column)}px`;
      heading.ariaSort = !order ? null : order.rank ? "other" : order.sign < 0 ? "descending" : "ascending";
      heading.firstChild.dataset.mark = order?.mark ?? "";
    });
    this.#rows.clear();
    byId("rows").replaceChildren();
    const first = this.#extend(count);
    if (first) first.tabIndex = 0;
  }

  // extend adds some rows, and returns the first.
  #extend(count = rowsAtOnce) {
    const rows = this.#list.slice(this.#rows.size, this.#rows.size + count).map((node) => this.#row(node));
    for (const row of rows) byId("rows").append(row);
    byId("more").hidden = this.#rows.size === this.#list.length;
    this.mark(this.#marked);
    return rows[0];
  }

  #moveTo(row) {
    row?.focus();
    for (const [node, other] of this.#rows) {
      if (other === row) this.onSelect(node.node ?? node, "move");
    }
  }

  #cell(column, node) {
    const text = cellText(column, node), width = this.#widths.get(column);
    const cell = element("td", { hidden: width === undefined });
    if (column.isWords) {
      Object.assign(cell, { className: "words", title: text });
      if (width) cell.append(fit(column.brief(text), width - cellPadding - 1, column === nameColumn ? rulers.name : rulers.plain));
    } else {
      Object.assign(cell, { className: column.value === change ? direction(change(node)) : "" }).append(text);
    }
    return cell;
  }

  #row(node) {
    const row = element("tr", { tabIndex: -1, className: node.absence ? "absent" : "" }, ...columns.map((column) => this.#cell(column, node)));
    row.onfocus = () => {
      for (const other of this.#rows.values()) other.tabIndex = other === row ? 0 : -1;
    };
    row.onclick = () => this.onSelect(node.node ?? node, null);
    row.ondblclick = () => this.onOpen(node.node ?? node);
    row.onkeydown = (event) => {
      if (event.key === "ArrowDown") this.#moveTo(row.nextElementSibling ?? this.#extend());
      else if (event.key === "ArrowUp") this.#moveTo(row.previousElementSibling ?? row);
      else if (event.key === "Enter") this.onOpen(node.node ?? node);
      else return;
      event.preventDefault();
    };
    this.#rows.set(node, row);
    return row;
  }
}
