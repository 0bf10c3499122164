// A unit of one function, whose inlined calls have lists of ranges that count from its address.
static inline int total(volatile int *p, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += p[i];
  return sum;
}

__attribute__((export_name("loops"))) int loops(int *p, int n) { return n > 3 ? total(p, n) * total(p + 1, n) : 0; }
