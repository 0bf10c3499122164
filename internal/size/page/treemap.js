
// The treemap. It makes only the tiles that can be seen, so their number depends on the size of
// the window and not on that of the program.

const minTileArea = 90;
const groupHeading = 19;
const groupInset = 3;
const lineHeight = 14;
const letterWidth = 6.5;

// aspect is the best ratio of a tile's width to its height, since names are wide.
const aspect = 2.2;

// squarify lays out nodes, heaviest first, in strips whose tiles are as square as they can be
// (Bruls, Huizing and van Wijk), and then stretches them to the aspect.
function squarify(list, rect, place) {
  let x = rect.x / aspect, y = rect.y, w = rect.w / aspect, h = rect.h;
  const stretched = (r) => ({ ...r, x: r.x * aspect, w: r.w * aspect });
  let left = list.reduce((sum, node) => sum + node.weight, 0);
  for (let start = 0; start < list.length;) {
    const side = Math.min(w, h), scale = w * h / left;
    let end = start, sum = 0, best = Infinity, heaviest = 0, lightest = Infinity;
    for (; end < list.length; end++) {
      const weight = list[end].weight, squared = ((sum + weight) * scale / side) ** 2;
      heaviest = Math.max(heaviest, weight);
      lightest = Math.min(lightest, weight);
      const worst = Math.max(heaviest * scale / squared, squared / (lightest * scale));
      if (worst > best) break;
      best = worst;
      sum += weight;
    }
    const thickness = sum * scale / side, upright = w >= h;
    for (let along = 0; start < end; start++) {
      const length = side * list[start].weight / sum;
      place(list[start], stretched(upright ? { x, y: y + along, w: thickness, h: length } : { x: x + along, y, w: length, h: thickness }));
      along += length;
    }
    if (upright) [x, w] = [x + thickness, w - thickness];
    else [y, h] = [y + thickness, h - thickness];
    left -= sum;
  }
}

// shorten fits a name to about so many letters. Names differ most in their last part, so the
// brackets go first, and then the path from its start.
function shorten(node, room) {
  let name = node.name;
  if (name.length <= room) return name;
  if (node.kind === "file") return name.slice(name.lastIndexOf("/") + 1);
  if (!["function", "inlined", "generic"].includes(node.kind)) return name;
  let depth = 0, path = "";
  for (const c of name) {
    if ("<([".includes(c)) depth++;
    else if (">)]".includes(c) && depth > 0) depth--;
    else if (depth === 0) path += c;
  }
  const parts = path.replace(/ const$/, "").split(/::|[. ]/).filter(Boolean), separator = path.includes("::") ? "::" : ".";
  name = parts.pop() ?? node.name;
  while (parts.length > 0 && name.length + separator.length + parts.at(-1).length <= room) name = parts.pop() + separator + name;
  return name;
}

class Treemap {
  // tiles maps each node that is drawn to its element, its rectangle and the group that holds it.
  tiles = new Map();
  #nodes = new WeakMap();
  #marked = null;

  constructor(container) {
    this.container = container;
  }

  draw(top) {
    this.tiles.clear();
    this.#drawChildren(top, { x: 0, y: 0, w: this.container.clientWidth, h: this.container.clientHeight }, 1);
    const fragment = document.createDocumentFragment();
    for (const tile of this.tiles.values()) fragment.append(tile.element);
    this.container.replaceChildren(this.tiles.size > 0 ? fragment : element("p", {}, "Nothing to show here."));
  }

  nodeAt(target) {
    return this.#nodes.get(target.closest(".tile"));
  }

  mark(node) {
    if (this.#marked) this.#marked.ariaSelected = "false";
    this.#marked = this.tiles.get(node)?.element;
    if (this.#marked) {
      this.#marked.ariaSelected = "true";
      this.container.setAttribute("aria-activedescendant", this.#marked.id);
    } else {
      this.container.removeAttribute("aria-activedescendant");
    }
  }

  first() {
    return this.tiles.keys().next().value;
  }

  // neighbour returns the nearest tile of the same group in a direction.
  neighbour(node, dx, dy) {
    const from = this.tiles.get(node);
    const [along, length, across, breadth] = dx ? ["x", "w", "y", "h"] : ["y", "h", "x", "w"];
    let nearest = node, least = Infinity;
    for (const [other, { rect, group }] of this.tiles) {
      const gap = dx + dy > 0 ? rect[along] - from.rect[along] - from.rect[length] : from.rect[along] - rect[along] - rect[length];
      if (group !== from.group || other === node || gap < -0.5) continue;
      const middle = from.rect[across] + Math.min(from.rect[breadth] / 2, 8);
      const distance = gap + Math.max(rect[across] - middle, middle - rect[across] - rect[breadth], 0);
      if (distance < least) [nearest, least] = [other, distance];
    }
    return nearest;
  }

  #drawChildren(group, rect, level) {
    const list = shownChildren(group).sort((a, b) => b.weight - a.weight);
    const area = rect.w * rect.h, total = list.reduce((sum, node) => sum + node.weight, 0);
    if (area <= 0) return;
    let small = list.findIndex((node) => node.weight / total * area < minTileArea);
    // At the top some are always drawn, or zooming into a bundle of equals would lead nowhere.
    if (small >= 0 && level === 1) small = Math.max(small, Math.min(100, list.length));
    if (small >= 0 && small < list.length - 1) list.push(bundle(group, list.splice(small)));
    squarify(list, rect, (node, r) => {
      const open = node.children.length > 0 && !node.isBundle && r.w > 44 && r.h > 2 * groupHeading;
      const tile = this.#tile(node, r, open, level);
      this.#nodes.set(tile, node);
      this.tiles.set(node, { element: tile, rect: r, group });
      if (open) {
        this.#drawChildren(node, { x: r.x + groupInset, y: r.y + groupHeading, w: r.w - 2 * groupInset, h: r.h - groupHeading - groupInset }, level + 1);
      }
    });
  }

  #tile(node, r, open, level) {
    const title = `${node.name}\n${sizeLabel(node)}`;
    const tile = element("div", { className: "tile", id: `tile-${this.tiles.size}`, role: "treeitem", title, ariaLabel: title, ariaLevel: level });
    const x = Math.round(r.x), y = Math.round(r.y);
    tile.style.cssText = `left:${x}px;top:${y}px;width:${Math.round(r.x + r.w) - x}px;height:${Math.round(r.y + r.h) - y}px`;
    if (open) tile.classList.add("group");
    if (open && (data.isDiff || node.children.some((child) => child.children.length > 0))) tile.classList.add("outer");
    if (data.isDiff) tile.classList.add(open ? "same" : statusOf(node));
    else tile.style.setProperty("--hue", node.hue);
    if (node.kind === "rest" && !data.isDiff) tile.classList.add("rest");

    const lines = Math.floor((r.h - 5) / lineHeight);
    if (r.w > 42 && lines > 0) {
      const clamp = open ? 1 : Math.min(Math.max(lines - 1, 1), r.w > 80 ? 2 : 1);
      const name = element("b", {}, shorten(node, (r.w - 10) / letterWidth));
      name.style.webkitLineClamp = clamp;
      tile.append(name);
      if (open ? r.w > (name.textContent.length + 9) * letterWidth * 1.15 : lines > 1 && r.w > 54) tile.append(element("small", {}, sizeLabel(node)));
    }
    return tile;
  }
}
