// The crash has a call that clang inlines, one that Pith inlines, an indirect one and a recursion.
#define EXPORT(name) __attribute__((export_name(name)))

static int cells[4] = {3, 5, 7, 11};

static inline __attribute__((always_inline)) int peek(const int *p, unsigned i) {
  return p[i];
}

__attribute__((noinline)) static int leaf(const int *p, unsigned i) {
  return peek(p, i) + 1;
}

int descend(unsigned i, int depth);
int (*volatile next)(unsigned, int) = descend;

int descend(unsigned i, int depth) {
  if (depth == 0) return leaf(cells + (i & 1), i);
  return next(i, depth - 1) * 2;
}

EXPORT("check") int check(void) { return next(2, 2) + 10; } // (7 + 1) * 4 + 10

EXPORT("crash") int crash(void) { return next(0x10000000, 1) + 1; }

EXPORT("trap call stack exhausted") int overflow(void) { return next(0, -1) + 1; }

EXPORT("spin") void spin(void) {
  while (next) {}
}
