// The treemap. It makes only the tiles that can be seen, so their number depends on the size of
// the window and not on that of the program.

const minTileArea = 90;
const groupHeading = 19;
const groupInset = 3;
const lineHeight = 14;
const tilePadding = 11;

// bundleSlack is how many times the least area a bundle has, and each thing in it once it is opened.
const bundleSlack = 4;

// aspect is the best ratio of a tile's width to its height, since names are wide.
const aspect = 2.2;

// squarify lays out things that have a weight, heaviest first, in strips whose tiles are as square as they can be
// (Bruls, Huizing and van Wijk), and then stretches them to the aspect.
function squarify(list, rect, place) {
  let x = rect.x / aspect, y = rect.y, w = rect.w / aspect, h = rect.h;
  const stretched = (r) => ({ ...r, x: r.x * aspect, w: r.w * aspect });
  let left = sum(list, "weight");
  for (let start = 0; start < list.length;) {
    const side = Math.min(w, h), scale = w * h / left;
    let end = start, strip = 0, best = Infinity, heaviest = 0, lightest = Infinity;
    for (; end < list.length; end++) {
      const weight = list[end].weight, squared = ((strip + weight) * scale / side) ** 2;
      heaviest = Math.max(heaviest, weight);
      lightest = Math.min(lightest, weight);
      const worst = Math.max(heaviest * scale / squared, squared / (lightest * scale));
      if (worst > best) break;
      best = worst;
      strip += weight;
    }
    const thickness = strip * scale / side, upright = w >= h;
    for (let along = 0; start < end; start++) {
      const length = side * list[start].weight / strip;
      place(list[start], stretched(upright ? { x, y: y + along, w: thickness, h: length } : { x: x + along, y, w: length, h: thickness }));
      along += length;
    }
    if (upright) [x, w] = [x + thickness, w - thickness];
    else [y, h] = [y + thickness, h - thickness];
    left -= strip;
  }
}

// tilesOf returns what stands for a group's children in an area, each with the weight to draw it at.
//
// Inside another group, those that are too small to draw are one bundle. At the top they are as many
// bundles as it takes for each to show all that it has, so anything is two clicks away.
function tilesOf(group, area, isTop) {
  const list = ranked(group), least = sum(list, "weight") / area * minTileArea;
  const tiles = [];
  for (let start = 0, end; start < list.length; start = end) {
    end = start + 1;
    if (list[start].weight < least) end = isTop ? endOfBundle(list, start, area) : list.length;
    // A bundle of everything would lead nowhere.
    if (isTop && end - start === list.length) end = start + 1;
    const node = end - start === 1 ? list[start] : bundle(group, list, start, end);
    const isKeptInSight = isTop && list[start].weight < least;
    tiles.push({ node, weight: isKeptInSight ? Math.max(node.weight, bundleSlack * least) : node.weight });
  }
  return tiles;
}

// endOfBundle returns how far a bundle can go, if its lightest is to have a fair tile in the area.
function endOfBundle(list, start, area) {
  const fewest = 20;
  let end = start;
  for (let total = 0; end < list.length; end++) {
    total += list[end].weight;
    if (end - start >= fewest && list[end].weight / total * area < bundleSlack * minTileArea) break;
  }
  return end;
}

class Treemap {
  // tiles maps each node that is drawn to its element, its rectangle and the group that holds it.
  tiles = new Map();
  #nodes = new WeakMap();
  #marked = null;

  // explainEmpty returns the sentences to show when there are no tiles.
  constructor(container, explainEmpty) {
    Object.assign(this, { container, explainEmpty });
  }

  draw(top) {
    this.tiles.clear();
    this.#drawChildren(top, { x: 0, y: 0, w: this.container.clientWidth, h: this.container.clientHeight }, 1);
    const fragment = document.createDocumentFragment();
    for (const tile of this.tiles.values()) fragment.append(tile.element);
    if (this.tiles.size === 0) fragment.append(...this.explainEmpty().map((sentence) => element("p", {}, sentence)));
    this.container.replaceChildren(fragment);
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
    if (rect.w <= 0 || rect.h <= 0) return;
    squarify(tilesOf(group, rect.w * rect.h, level === 1), rect, ({ node }, r) => {
      const open = isGroup(node) && !node.ranks && r.w > 44 && r.h > 2 * groupHeading;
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
    if (open && (isDiff || node.children.some(isGroup))) tile.classList.add("outer");
    if (isDiff) tile.classList.add(open ? "same" : statusOf(node));
    else tile.style.setProperty("--hue", node.hue);
    if (node.kind === "rest" && !isDiff) tile.classList.add("rest");

    if (r.w > 42) tile.append(...captionOf(node, r, open));
    return tile;
  }
}

// captionOf returns as much of a node's name and size as its tile has room for. A number is never cut.
function captionOf(node, r, isOpen) {
  const width = r.w - tilePadding - 1, lines = Math.floor((r.h - 5) / lineHeight), size = sizeLabel(node);
  if (lines < 1) return [];
  if (isOpen) {
    const name = tileName(node, width, rulers.group), gap = 7;
    return [element("b", {}, name), ...name && rulers.group(name + size) + gap <= width ? [element("small", {}, size)] : []];
  }
  const widestLetter = 11;
  let name = tileName(node, width, rulers.tile);
  if (lines > 2 && (name === "" || /\w…\w/.test(name))) name = tileName(node, 2 * width - widestLetter, rulers.tile);
  const hasRoomForSize = lines > (rulers.tile(name) > width ? 2 : 1) && rulers.tile(size) <= width;
  return name === "" ? [] : [element("b", {}, name), ...hasRoomForSize ? [element("small", {}, size)] : []];
}

// tileName fits a node's name to a width. It is empty if too little would be left to read.
function tileName(node, width, measure) {
  const fewestLetters = 7;
  if (node.ranks) return [node.name, `[${exact(node.children.length)}]`].find((text) => measure(text) <= width) ?? "";
  // A tile is inside its group, so it need not say that the start of the path is missing.
  const trim = (text) => text.replace(/^…/, "");
  const name = trim(fit(node.name, width, (text) => measure(trim(text))));
  return name.includes("…") && name.length < fewestLetters ? "" : name;
}
