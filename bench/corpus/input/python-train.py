"""Other work than python.py's, on which a profile is recorded."""
import bisect
import csv
import dataclasses
import functools
import io
import itertools
import math
import pprint
import random
import re
import statistics
import textwrap
import tokenize


@dataclasses.dataclass(order=True)
class Parcel:
    weight: int
    town: str
    price: float


class Trie:
    def __init__(self):
        self.children, self.ends = {}, False

    def add(self, word):
        node = self
        for letter in word:
            node = node.children.setdefault(letter, Trie())
        node.ends = True

    def walk(self, prefix=""):
        if self.ends:
            yield prefix
        for letter, child in sorted(self.children.items()):
            yield from child.walk(prefix + letter)


@functools.cache
def partitions(n, most):
    return 1 if n == 0 else sum(partitions(n - k, k) for k in range(1, min(n, most) + 1))


def edits(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        previous, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(previous[j] + (x != y), previous[j + 1] + 1, row[j] + 1))
    return row[-1]


def life(cells):
    near = {}
    for x, y in cells:
        for dx, dy in itertools.product((-1, 0, 1), repeat=2):
            if dx or dy:
                near[x + dx, y + dy] = near.get((x + dx, y + dy), 0) + 1
    return {cell for cell, n in near.items() if n == 3 or n == 2 and cell in cells}


rng = random.Random(7)
towns = ["".join(rng.sample("abcdefghiklmnop", rng.randrange(3, 9))).title() for _ in range(4000)]
parcels = sorted(Parcel(rng.randrange(900), rng.choice(towns), rng.random() * 50) for _ in range(4000))

sheet = io.StringIO()
csv.writer(sheet).writerows(map(dataclasses.astuple, parcels))
rows = list(csv.reader(io.StringIO(sheet.getvalue())))
weights = [int(row[0]) for row in rows]
print(statistics.median(weights), bisect.bisect(weights, 450), len(pprint.pformat(rows[:800])))
print(len(re.sub(r"(\d+)\.(\d{2})\d*", r"\1,\2", sheet.getvalue())), len(textwrap.wrap(" ".join(towns), 40)))

trie = Trie()
for town in towns:
    trie.add(town)
print(sum(1 for _ in trie.walk()), sum(edits(a, b) for a, b in zip(towns, towns[1:1500])))

cells = {(rng.randrange(24), rng.randrange(24)) for _ in range(250)}
for _ in range(40):
    cells = life(cells)
print(len(cells), [partitions(n, n) for n in range(70)][-1], math.comb(6000, 3000) % pow(7, 900, 10**300 + 1) % 1000)

source = "".join(f"def f{i}(a, b={i}):\n    return {{'k': a + b}} if a > {i} else None\n" for i in range(600))
exec(compile(source, "made", "exec"), {})
print(sum(1 for _ in tokenize.generate_tokens(io.StringIO(source).readline)))
