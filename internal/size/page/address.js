// The page's URL, whose fragment holds the view, so that Back, Reload and links work.
//
// A node is written as a step for each level, as in "zoom=functions&zoom=syn". A step is a name, so a
// link still works when the page is made again from another build. "~2" after it means the second of
// that name, "~5-90" alone is a bundle with those ranks, and "~0" holds the absent functions.

const longestStep = 200;
const absentStep = "~0";

const stepCache = new Map();

// stepsOf returns the step to each child of a node.
function stepsOf(parent) {
  if (!stepCache.has(parent)) {
    const counts = new Map();
    stepCache.set(parent, parent.children.map((child) => {
      const name = cutMiddle(child.name, longestStep), n = (counts.get(name) ?? 0) + 1;
      counts.set(name, n);
      return n > 1 || /~[\d-]+$/.test(name) ? `${name}~${n}` : name;
    }));
  }
  return stepCache.get(parent);
}

function pathTo(node) {
  return ancestry(node).slice(1).map((n) => {
    if (n === absent) return absentStep;
    return n.ranks ? `~${n.ranks}` : stepsOf(n.parent)[n.parent.children.indexOf(n)];
  });
}

// follow goes as far along a path as it can. Bundles depend on the weights, which must be set.
function follow(path) {
  let node = root;
  for (const step of path) {
    const [, first, last] = /^~(\d+)-(\d+)$/.exec(step)?.map(Number) ?? [];
    const list = first ? ranked(node) : [];
    let next;
    if (first < last && last <= list.length) next = bundle(node, list, first - 1, last);
    else if (step === absentStep && node === root) next = absent;
    else if (!node.ranks) next = node.children[stepsOf(node).indexOf(step)];
    if (!next) break;
    node = next;
  }
  return node === absent ? root : node;
}

// Browsers ignore or refuse more than about 100 changes of the URL in ten seconds, as holding a key
// down would make. Past this many, one that replaces another waits for a pause.
const promptWrites = 40;

class Address {
  #gesture = null;
  #recent = 0;
  #waiting = null;
  #timer = 0;

  constructor(onChange) {
    addEventListener("popstate", () => {
      this.#gesture = this.#waiting = null;
      onChange();
    });
  }

  read() {
    return new URLSearchParams(location.hash.slice(1));
  }

  // write adds an entry to the history. One gesture, such as typing, has one entry however long it is.
  write(parameters, gesture) {
    const url = Object.assign(new URL(location.href), { hash: parameters.toString() }).href;
    if (url === (this.#waiting ?? location.href)) return;
    const continues = gesture !== null && gesture === this.#gesture;
    this.#gesture = gesture;
    clearTimeout(this.#timer);
    if (!continues) {
      this.#flush();
      history.pushState(null, "", url);
      return;
    }
    this.#waiting = url;
    if (this.#recent < promptWrites) this.#flush();
    else this.#timer = setTimeout(() => this.#flush(), 250);
  }

  #flush() {
    if (this.#waiting === null) return;
    history.replaceState(null, "", this.#waiting);
    this.#waiting = null;
    this.#recent++;
    setTimeout(() => this.#recent--, 10000);
  }
}
