// The state of the page, and what changes it.

// A view is all that the URL holds. zoomed is the node that fills the treemap, and selected is the one
// in the details. area is "size" or, only in a diff, "change".
const opening = {
  search: "",
  area: isDiff && nodes.some((node) => node.allBytes !== node.allOld) ? "change" : "size",
  list: ["size", "diff"].includes(data.kind) ? "functions" : "items",
  sort: columnOf(data.sort) ? data.sort : Object.keys(sizeColumn.orders)[0],
  zoomed: root,
  selected: nodeAt(funcAt(data.subject)?.nodeRef) ?? root,
};
let view = {};

const lists = {
  functions: { title: "Functions", of: functionsUnder },
  items: { title: "All items", of: itemsUnder },
  level: { title: "Next level", of: (node) => node.children.filter(isListed) },
};

const map = new Treemap(byId("map"), explainEmptyMap);
const table = new Table({ onSelect: select, onOpen: enter, onSort: (sort) => go({ sort }) });
const address = new Address(readAddress);

// go changes the view, and the URL with it.
function go(changes, gesture = null) {
  show({ ...view, ...changes });
  const parameters = new URLSearchParams();
  for (const key of ["search", "area", "list", "sort"]) {
    if (view[key] !== opening[key]) parameters.set(key, view[key]);
  }
  for (const step of pathTo(view.zoomed)) parameters.append("zoom", step);
  if (view.selected !== selectedByDefault(view.zoomed)) {
    for (const step of view.selected === root ? [absentStep] : pathTo(view.selected)) parameters.append("select", step);
  }
  address.write(parameters, gesture);
}

const selectedByDefault = (zoomed) => zoomed === root ? opening.selected : zoomed;

// readAddress shows what the URL holds. Whatever is not valid there keeps its opening value.
function readAddress() {
  const parameters = address.read();
  const get = (key, isValid) => parameters.has(key) && isValid(parameters.get(key)) ? parameters.get(key) : opening[key];
  const next = {
    search: get("search", () => true),
    area: get("area", (area) => isDiff && ["size", "change"].includes(area)),
    list: get("list", (list) => Object.hasOwn(lists, list)),
    sort: get("sort", columnOf),
  };
  weigh(next.search, next.area);
  next.zoomed = ancestry(follow(parameters.getAll("zoom"))).findLast((node) => isGroup(node) && node !== absent) ?? root;
  next.selected = parameters.has("select") ? follow(parameters.getAll("select")) : selectedByDefault(next.zoomed);
  show(next);
}

// show draws only what differs from the last view, so that a selection moves nothing.
function show(next) {
  const last = view, differs = (...keys) => keys.some((key) => next[key] !== last[key]);
  const focused = document.activeElement;
  view = next;
  weigh(view.search, view.area);
  if (differs("search", "area")) {
    if (byId("search").value !== view.search) byId("search").value = view.search;
    byId("unchanged").checked = view.area === "size";
    byId("found").textContent = view.search.trim() && describeMatches();
  }
  if (differs("search", "area", "zoomed")) {
    showCrumbs();
    map.draw(view.zoomed);
  }
  if (differs("search", "area", "zoomed", "list", "sort")) showList();
  map.mark(view.selected);
  table.mark(view.selected);
  if (differs("search", "area", "selected")) showDetails(view.selected, reveal);
  if (!focused.isConnected) map.container.focus({ preventScroll: true });
}

function showCrumbs() {
  const longestCrumb = 40; // and the long ones shrink first
  byId("crumbs").replaceChildren(...ancestry(view.zoomed).map((node) => element("li", { style: `flex-shrink: ${node.name.length ** 2}` },
    element("button", { type: "button", title: node.name, ariaCurrent: node === view.zoomed ? "location" : null, onclick: () => zoom(node) },
      element("bdi", { dir: "ltr" }, shorten(node.name, longestCrumb))))));
}

// showList falls back on all items where there are no functions.
function showList() {
  const rows = Object.fromEntries(Object.entries(lists).map(([id, list]) => [id, list.of(view.zoomed)]));
  const shown = rows[view.list].length === 0 && rows.items.length > 0 ? "items" : view.list;
  for (const [id, { button }] of Object.entries(lists)) {
    Object.assign(button, { ariaPressed: String(id === shown), disabled: rows[id].length === 0 });
    button.lastChild.textContent = exact(rows[id].length);
  }
  table.show(rows[shown], view.sort);
}

// describeMatches counts what the search found, with what has no area apart.
function describeMatches() {
  const found = Map.groupBy(itemsUnder(root), (node) => node.absence || (view.area === "change" && node.bytes === node.old ? "unchanged" : ""));
  const counts = [...found].filter(([absence]) => absence).map(([absence, list]) => `${exact(list.length)} ${absence}`);
  if (found.has("")) counts.unshift(`${counted(found.get("").length, "item")}, ${sizeLabel(root)}`);
  return counts.join("; ") || "No match";
}

function explainEmptyMap() {
  const mostSentences = 4, found = itemsUnder(view.zoomed);
  if (found.length === 0) return [view.search.trim() ? `No name here has “${view.search.trim()}”.` : isDiff ? "Nothing has changed here." : "Nothing to show here."];
  const sentences = found.slice(0, mostSentences).map((node) => `${shorten(node.name, longestLink)} ${absenceOf(node)}`);
  return found.length > mostSentences ? [...sentences, `The table lists ${exact(found.length - mostSentences)} more.`] : sentences;
}

function select(node, gesture = null) {
  go({ selected: node }, gesture);
}

function zoom(node, selected = node) {
  go({ zoomed: node, selected });
}

// nearest returns the node to zoom into for a node: itself if it is a group, or else its parent.
function nearest(node) {
  return node.absence ? root : isGroup(node) ? node : node.parent ?? root;
}

function enter(node) {
  zoom(view.zoomed.ranks && !isGroup(node) ? view.zoomed : nearest(node), node);
}

function zoomOut() {
  const { zoomed } = view;
  if (zoomed.parent) zoom(zoomed.parent, zoomed.ranks ? zoomed.parent : zoomed);
}

// reveal goes to a node that may be anywhere, or hidden by the search.
function reveal(node) {
  go({ search: node.matches > 0 ? view.search : "", zoomed: nearest(node), selected: node });
}

// filter starts again from the root, since what is found may be anywhere.
function filter(gesture) {
  const next = { search: byId("search").value, area: byId("unchanged").checked ? "size" : "change" };
  weigh(next.search, next.area);
  go({ ...next, zoomed: root, selected: isListed(view.selected) && !view.selected.ranks ? view.selected : root }, gesture);
}

map.container.onclick = (event) => {
  const node = map.nodeAt(event.target);
  if (node && isGroup(node)) zoom(node);
  else if (node) select(node);
};

const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

map.container.onkeydown = (event) => {
  if (map.tiles.size === 0 || !(event.key in arrows || event.key === "Enter") || event.altKey || event.metaKey) return;
  event.preventDefault();
  const { selected } = view;
  if (!map.tiles.has(selected)) select(map.first(), "move");
  else if (event.key !== "Enter") select(map.neighbour(selected, ...arrows[event.key]), "move");
  else if (isGroup(selected)) zoom(selected, ranked(selected)[0]);
  else enter(selected);
};

document.onkeydown = (event) => {
  if (event.target === byId("search")) {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    table.selectFirst();
  } else if (event.key === "/") {
    byId("search").select();
    byId("search").focus();
  } else if (event.key === "Escape" || event.key === "Backspace") {
    zoomOut();
  } else {
    return;
  }
  event.preventDefault();
};

byId("search").oninput = () => filter("type");
byId("unchanged").onchange = () => filter(null);
byId("theme").onclick = () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
for (const [id, list] of Object.entries(lists)) {
  list.button = element("button", { type: "button", value: id, onclick: () => go({ list: id }) }, list.title, " ", element("small"));
  byId("lists").append(list.button);
}

byId("total").textContent = isDiff
  ? `${exact(root.allOld)} → ${exact(root.allBytes)} bytes (${signed(root.allBytes - root.allOld)})`
  : `${exact(root.allBytes)} bytes`;
byId("legend").hidden = !isDiff;
readAddress();

let drawnSize = `${map.container.clientWidth} ${map.container.clientHeight}`;
new ResizeObserver(() => {
  const size = `${map.container.clientWidth} ${map.container.clientHeight}`;
  if (size === drawnSize) return;
  drawnSize = size;
  map.draw(view.zoomed);
  map.mark(view.selected);
  table.refit();
  showDetails(view.selected, reveal);
}).observe(map.container);
