// A program with no library, whose lines the tests know by their comments.
#define EXPORT(name) __attribute__((export_name(#name)))

static inline __attribute__((always_inline)) int peek(const int *p, unsigned i) {
  return p[i]; // PEEK
}

// The C compiler keeps this call, and Pith inlines it.
__attribute__((noinline)) int small(const int *p, unsigned i) {
  return peek(p, i) * 3; // SMALL
}

int table[16] = {1, 2, 3};

// Recursion keeps these two from being inlined by either.
__attribute__((noinline)) int leaf(unsigned i, long rounds) {
  int sum = small(table, i); // LEAF
  for (long k = 0; k < rounds; k++) sum = sum * 31 + (sum >> 7); // LOOP
  return rounds < 0 ? sum ^ leaf(i, rounds + 1) * leaf(i + 1, rounds + 2) : sum;
}

__attribute__((noinline)) int middle(unsigned i, long rounds, int depth) {
  if (depth == 0) return leaf(i, rounds) + 1; // MIDDLE
  return middle(i, rounds, depth - 1) / (int)(i + rounds + depth | 1); // RECURSE
}

EXPORT(outer) int outer(unsigned i, long rounds, int depth) {
  return middle(i, rounds, depth) ^ 5; // OUTER
}
