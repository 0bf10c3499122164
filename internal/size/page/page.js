
// The state of the page, and what changes it.

const map = new Treemap(byId("map"));
const table = new Table(select, enter);

// zoomed is the node that fills the treemap. selected is the one in the details.
let zoomed = root, selected = root;

function select(node) {
  selected = node;
  map.mark(node);
  table.mark(node);
  showDetails(node, reveal);
}

function zoom(node, toSelect = node) {
  const hadFocus = document.activeElement.closest("#crumbs, #details, #rows");
  zoomed = node;
  const path = [];
  for (let n = node; n; n = n.parent) path.unshift(n);
  byId("crumbs").replaceChildren(...path.map((n) => element("li", {},
    element("button", { type: "button", title: n.name, ariaCurrent: n === node ? "location" : null, onclick: () => zoom(n) }, n.name))));
  map.draw(node);
  list();
  select(toSelect);
  if (hadFocus) map.container.focus(); // what had it is gone
}

function list() {
  table.show(byId("shallow").checked ? shownChildren(zoomed) : shownLeaves(zoomed));
}

// enter zooms into a group, or as near to a leaf as it can.
function enter(node) {
  if (node.children.length > 0) zoom(node);
  else zoom(zoomed.isBundle ? zoomed : node.parent ?? root, node);
}

function zoomOut() {
  if (zoomed.parent) zoom(zoomed.parent, zoomed.isBundle ? zoomed.parent : zoomed);
}

// reveal goes to a node that may be anywhere, or hidden by the search.
function reveal(node) {
  if (node.weight === 0 && byId("search").value) {
    byId("search").value = "";
    filter();
  }
  zoom(node.children.length > 0 ? node : node.parent, node);
}

// filter starts again from the root, since what is found may be anywhere.
function filter() {
  const search = byId("search").value.trim();
  weigh(search, data.isDiff && !byId("unchanged").checked);
  byId("found").textContent = search && `${items(shownLeaves(root).length)}, ${sizeLabel(root)}`;
  zoom(root, selected.isBundle || selected.weight === 0 ? root : selected);
}

map.container.onclick = (event) => {
  const node = map.nodeAt(event.target);
  if (node?.children.length > 0) zoom(node);
  else if (node) select(node);
};

const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

map.container.onkeydown = (event) => {
  if (map.tiles.size === 0 || !(event.key in arrows || event.key === "Enter") || event.altKey) return;
  event.preventDefault();
  if (!map.tiles.has(selected)) {
    select(map.first());
  } else if (event.key === "Enter") {
    enter(selected);
    if (selected === zoomed) select(map.first());
  } else {
    select(map.neighbour(selected, ...arrows[event.key]));
  }
};

document.onkeydown = (event) => {
  if (event.target === byId("search")) {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    byId("rows").firstElementChild?.focus();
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

byId("search").oninput = byId("unchanged").onchange = filter;
byId("shallow").onchange = list;
byId("theme").onclick = () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};

byId("total").textContent = data.isDiff
  ? `${exact(root.allOld)} → ${exact(root.allBytes)} bytes (${signed(root.allBytes - root.allOld)})`
  : `${exact(root.allBytes)} bytes`;
byId("legend").hidden = !data.isDiff;
byId("unchanged").checked = nodes.every((node) => node.allBytes === node.allOld);
filter();

let drawnSize = `${map.container.clientWidth} ${map.container.clientHeight}`;
new ResizeObserver(() => {
  const size = `${map.container.clientWidth} ${map.container.clientHeight}`;
  if (size === drawnSize) return;
  drawnSize = size;
  map.draw(zoomed);
  map.mark(selected);
}).observe(map.container);
