// The panel of details, and the sentences that explain what has no area.

const longestLink = 76;
const mostLinks = 12;

// absenceOf says why a node that a search found has no tile.
function absenceOf(node) {
  const into = node.intoRefs.length === 1 ? shorten(funcAt(node.intoRefs[0]).name, longestLink) : counted(node.intoRefs.length, "function");
  return {
    inlined: node.func ? `has no code of its own: it was wholly inlined into ${into}.` : `was inlined into ${into} by the module's compiler.`,
    unreachable: "is not in the image: it was dropped as unreachable.",
    imported: "is imported, so its code is the host's.",
    "left out": "is in the image, but this report does not list it.",
    "": `is unchanged, at ${counted(node.bytes, "byte")}.`,
  }[node.absence];
}

function sizesOf(node) {
  const all = whole(node), delta = all.bytes - all.old;
  if (node.absence) return node.func?.bytes > 0 ? [["Bytes", exact(node.func.bytes)]] : [];
  if (isDiff) {
    const status = statusOf({ ...node, ...all });
    return [["Old", exact(all.old)], ["New", exact(all.bytes)], ["Change", element("span", { className: direction(delta) }, signed(delta))], ["Status", status]];
  }
  const bytes = node.func?.bytes ?? all.bytes;
  return [["Bytes", exact(bytes)], ["Share", shareOf(node, bytes)]];
}

function factsOf(node) {
  const f = node.func, facts = sizesOf(node);
  if (node.image && data.images.length > 1 && node.kind !== "image") facts.unshift(["Image", node.image.name]);
  if (!node.absence && (node.pieces.length > 1 || !isDiff && f && f.bytes !== node.allBytes)) {
    facts.push(["Of that, in this tile", isDiff ? signed(node.allBytes - node.allOld) : exact(node.allBytes)]);
  }
  if (isGroup(node) && node.bytes !== node.allBytes) facts.push(["Found by the search", isDiff ? signed(change(node)) : exact(node.bytes)]);
  if (Math.max(node.count, node.oldCount) > (node.kind === "function" ? 1 : 0)) {
    facts.push([node.kind === "function" ? "Of that name" : "Functions", isDiff ? `${exact(node.oldCount)} → ${exact(node.count)}` : exact(node.count)]);
  }
  if (!f) return facts;
  const figures = [
    ["Retained", f.retained], ["Code", f.code], ["Jump tables and constants", f.constants], ["Frame table", f.frames],
    ["GC and handler tables", f.gc], ["Unwind, in the debug file", f.unwind], ["Wasm", f.wasm], ["Patched sites", f.sites],
  ].filter(([, n]) => n !== 0).map(([name, n]) => [name, exact(n)]);
  return [...facts, ...figures, ["Index", String(f.index)], ...f.flags.length > 0 ? [["Flags", f.flags.join(", ")]] : []];
}

// partsOf returns the parts of the images that a node stands for, as the command lists them.
function partsOf(node) {
  const images = node.kind === "image" ? [node.image] : ["total", "diff"].includes(node.kind) ? data.images : [];
  return (images[0]?.parts ?? []).flatMap(({ name }, i) => {
    const parts = images.map((image) => image.parts[i]);
    const n = isDiff ? parts[1].bytes - parts[0].bytes : sum(parts, "bytes");
    return n === 0 ? [] : [[name, isDiff ? element("span", { className: direction(n) }, signed(n)) : exact(n)]];
  });
}

function factList(id, facts) {
  return element("dl", { id }, ...facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

function showDetails(node, reveal) {
  const link = (name, target, text = shorten(name, longestLink)) =>
    element("button", { type: "button", title: name, disabled: !target, onclick: () => reveal(target) }, text);
  const funcItem = (f) => element("li", {}, link(f.name, f !== node.func && nodeAt(f.nodeRef)));
  const panel = byId("details");
  const section = (title, ...lists) => panel.append(element("h3", {}, title), ...lists);
  panel.replaceChildren(
    element("p", { className: "kind" }, node.ranks ? "too small to draw" : node.kind),
    element("h2", {}, node.name),
    element("p", { className: "detail" }, node.func?.signature ?? node.detail),
    element("p", { id: "absence", hidden: !node.absence }, node.absence && `It ${absenceOf(node)}`),
    factList("facts", factsOf(node)),
  );
  panel.scrollTop = 0;

  const parts = partsOf(node);
  if (parts.length > 0) section("Parts", factList("parts", parts));

  const chains = node.func ? chainsTo(node.func) : [];
  if (chains.length > 0) {
    section("Why it is here", ...chains.map(({ from, steps }) => {
      const list = element("ol", { className: "chain" }, element("li", {}, `From ${from}`));
      for (const f of steps) list.append(funcItem(f));
      return list;
    }));
  }

  const into = node.intoRefs.map(funcAt).sort((a, b) => b.bytes - a.bytes);
  if (into.length > 0) {
    section("Inlined into", element("ol", { id: "into" }, ...into.slice(0, mostLinks).map(funcItem),
      ...into.length > mostLinks ? [element("li", {}, `and ${exact(into.length - mostLinks)} more`)] : []));
  }

  const largest = ranked(node).slice(0, mostLinks);
  if (largest.length > 0) {
    const list = element("ol", { id: "largest" });
    section("Largest in it", list);
    const width = list.clientWidth - rulers.plain("−000.0 kB") - 12;
    list.append(...largest.map((child) => element("li", {}, link(child.name, child, fit(child.name, width, rulers.name)), sizeLabel(child))));
  }
}
