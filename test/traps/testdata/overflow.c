#include <stdlib.h>

// With an argument, it crashes while its stack pointer is among these, which start out as zeros.
static volatile char zeros[1 << 20];
static void (*volatile hook)(void) = 0;

__attribute__((noinline)) int deep(int n, int stop) {
  volatile char frame[512];
  frame[n & 511] = n;
  if (n == stop) hook();
  return deep(n + 1, stop) + frame[3];
}

int main(int argc, char **argv) {
  zeros[argc] = zeros[argc + 1];
  return deep(0, argc > 1 ? atoi(argv[1]) : -1);
}
