// Traps in the way that its argument names.
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// The compiler must not know these.
static volatile int zero, minus_one = -1, least = INT_MIN, far = 0x7ffffff0, sink;
static volatile double not_a_number = NAN, huge = 1e30;

static void copy_table(int to) {
	__asm__ volatile(".tabletype __indirect_function_table, funcref\n"
	                 "local.get %0\ni32.const 0\ni32.const 1\n"
	                 "table.copy __indirect_function_table, __indirect_function_table" : : "r"(to));
}

static inline int peek(const int *p) { return p[1]; }

// Pith inlines what is this small, though clang is told not to.
__attribute__((noinline)) static int load(int address) { return peek((const int *)address); }
__attribute__((noinline)) static int divide(int a, int b) { return a / b; }
__attribute__((noinline)) static int truncate(double x) { return __builtin_wasm_trunc_s_i32_f64(x); }
__attribute__((noinline)) static int call(int f) { return ((int (*)(int))f)(sink) + 1; }
__attribute__((noinline)) static int recurse(int n) { return n == -1 ? 0 : (sink = recurse(n + 1)); }

static double half(double x) { return x / 2; }
static double (*volatile other_type)(double) = half;

static const char *way;
static int is(const char *name) { return strcmp(way, name) == 0; }

static int fail(const void *a, const void *b) {
	if (is("unreachable")) abort();
	if (is("load")) sink = load(far);
	if (is("store")) *(volatile long long *)far = 1;
	if (is("fill")) memset((void *)1024, 1, far);
	if (is("copy")) memmove((void *)far, way, 100 + zero);
	if (is("table")) copy_table(far);
	if (is("undefined")) sink = call(far);
	if (is("null")) sink = call(zero);
	if (is("signature")) sink = call((int)other_type);
	if (is("divide")) sink = divide(1, zero);
	if (is("remainder")) sink = (unsigned long long)least % zero;
	if (is("overflow")) sink = divide(least, minus_one);
	if (is("nan")) sink = truncate(not_a_number);
	if (is("huge")) sink = truncate(huge);
	if (is("recurse")) sink = recurse(0);
	if (is("exit")) exit(3);
	return 0;
}

int main(int argc, char **argv) {
	int pair[2] = {0};
	way = argv[1];
	qsort(pair, 2, sizeof *pair, fail);
}
