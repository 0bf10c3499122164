// clang-19 --target=wasm32 -O2 -g -fdebug-compilation-dir=. -mbulk-memory -c faults.c
// wasm-ld-19 --no-entry --allow-undefined -o faults.wasm faults.o
#define FUNC __attribute__((noinline)) int
volatile int zero;
FUNC same(int x) { return x + zero; }
FUNC load(int x) { return *(volatile int *)x + 1; }
FUNC late(int x) {
  same(x);
  return *(volatile int *)x + 1;
}
FUNC divide(int x) { return 7 / x + 1; }
FUNC indirect(int x) { return ((int (*)(int))x)(1) + 1; }
FUNC fill(int x) { return __builtin_memset((void *)x, 0, zero + 100) != 0; }
int missing(int);

__attribute__((export_name("crash"))) int crash(int which) {
  int wild = 0x7000000 + which;
  switch (which) {
  case 0: return load(wild) + 1;
  case 1: return late(wild) + 2;
  case 2: return divide(zero) + 3;
  case 3: return indirect(wild) + 4;
  case 4: return fill(wild) + 5;
  }
  return missing(1) + 6;
}
