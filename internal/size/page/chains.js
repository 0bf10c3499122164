// What keeps a function in the image. The data has the call graph, since the chains of every function
// would be far larger.

// chainsTo returns what Image.Chains does in Go, in the same order: the shortest chains, one for each
// way in, up to the limit, and then the shortest from each kind of root that is not among them.
function chainsTo(target) {
  const next = new Map([[target, null]]), kinds = new Set(), chains = [];
  for (const f of next.keys()) { // which goes on to those that are added
    for (const from of f.roots) {
      if (chains.length >= data.chains && kinds.has(from.kind)) continue;
      const steps = [];
      for (let step = f; step; step = next.get(step)) steps.push(step);
      chains.push({ from: from.name, steps });
      kinds.add(from.kind);
    }
    for (const caller of f.callerRefs.map(funcAt)) {
      if (!next.has(caller)) next.set(caller, f);
    }
  }
  return chains;
}
