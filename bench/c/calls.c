/*
 * Prints the CPU seconds that one call from C takes. With EMPTY it is to a Go function that does
 * nothing, and otherwise to the export "next" of the image that is its argument.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CALLS = 100000, ROUNDS = 30 };

#ifdef EMPTY
void empty(void);

static void prepare(const char *path) { (void)path; }

static int next(int n) {
	empty();
	return n + 1;
}
#else
#include <pith.h>

static pith_func *func;

static void must(pith_error *error) {
	if (error != NULL) {
		fprintf(stderr, "%s\n", pith_error_text(error));
		exit(1);
	}
}

static pith_error *unused(pith_instance *caller, void *data, const pith_value *args, pith_value *results) { abort(); }

static void prepare(const char *path) {
	pith_image *image;
	pith_imports *imports;
	pith_instance *instance;
	must(pith_image_open(path, NULL, &image));
	must(pith_imports_new(&imports));
	must(pith_imports_define(imports, "env", "next", "i32 -> i32", unused, NULL));
	must(pith_instance_new(image, imports, NULL, &instance));
	must(pith_instance_func(instance, "next", &func));
}

static int next(int n) {
	pith_value arg = pith_i32(n), result;
	must(pith_func_call(func, &arg, 1, &result, 1));
	return result.of.i32;
}
#endif

static double cpu_seconds(void) {
	struct timespec t;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
	prepare(argv[argc - 1]);
	double least = 1e9;
	int n = 0;
	for (int round = 0; round < ROUNDS; round++) {
		double start = cpu_seconds();
		for (int i = 0; i < CALLS; i++)
			n = next(n);
		double took = cpu_seconds() - start;
		least = took < least ? took : least;
	}
	printf("%g", least / CALLS);
	return n != CALLS * ROUNDS;
}
