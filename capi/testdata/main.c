#include "check.h"

static struct {
	const char *name;
	void (*run)(void);
} tests[100];
static int test_count;

void add_test(const char *name, void (*run)(void)) {
	tests[test_count].name = name;
	tests[test_count++].run = run;
}

/* It runs the test that it is given, or else lists them. */
int main(int argc, char **argv) {
	for (int i = 0; i < test_count; i++) {
		if (argc == 1) {
			puts(tests[i].name);
		} else if (strcmp(argv[1], tests[i].name) == 0) {
			tests[i].run();
			return 0;
		}
	}
	return argc != 1;
}

void check(const char *place, bool holds, const char *what) {
	if (!holds) {
		fprintf(stderr, "%s: want %s\n", place, what);
		_exit(1);
	}
}

void check_error(const char *place, pith_error *error, pith_code code, pith_trap trap, const char *part) {
	if (pith_error_code(error) != code || pith_error_trap(error) != trap || !strstr(pith_error_text(error), part)) {
		fprintf(stderr, "%s: got code %u, trap %u and \"%s\"; want %u, %u and \"%s\"\n", place, pith_error_code(error),
			pith_error_trap(error), pith_error_text(error), code, trap, part);
		_exit(1);
	}
	pith_error_free(error);
}

static pith_error *mirror(pith_instance *caller, void *data, const pith_value *args, pith_value *results) {
	CHECK(caller != NULL && data == (void *)1);
	for (int i = 0; i < 5; i++) {
		CHECK(results[i].type == args[4 - i].type && results[i].of.i64 == 0);
		results[i] = args[4 - i];
	}
	return NULL;
}

pith_error *instantiate(const char *path, pith_host_func visit, const pith_instance_options *options, pith_instance **instance) {
	pith_image *image;
	pith_imports *imports;
	OK(pith_image_open(path, NULL, &image));
	OK(pith_imports_new(&imports));
	OK(pith_imports_define(imports, "host", "visit", "i32 i32 -> i32", visit ? visit : mirror, NULL));
	OK(pith_imports_define(imports, "host", "mirror", "i32 i64 f32 f64 v128->v128 f64 f32 i64 i32", mirror, (void *)1));
	pith_error *error = pith_instance_new(image, imports, options, instance);
	pith_imports_close(imports);
	pith_image_close(image);
	return error;
}

pith_instance *new_guest(pith_host_func visit, const pith_instance_options *options) {
	pith_instance *instance;
	OK(instantiate("guest.pith", visit, options, &instance));
	return instance;
}

pith_error *run(pith_instance *instance, const char *name) { return pith_instance_call(instance, name, NULL, 0, NULL, 0); }

int32_t apply(pith_instance *instance, const char *name, int32_t x) {
	pith_value value = pith_i32(x);
	OK(pith_instance_call(instance, name, &value, 1, &value, 1));
	return value.of.i32;
}

pith_error *visit(pith_instance *instance, int32_t a, int32_t b, int32_t *result) {
	pith_value values[] = {pith_i32(a), pith_i32(b)};
	pith_error *error = pith_instance_call(instance, "visit", values, 2, values, 1);
	if (result != NULL)
		*result = values[0].of.i32;
	return error;
}

static void *run_in_background(void *argument) {
	struct background *call = argument;
	return run(call->instance, "spin");
}

struct background *begin(pith_instance *instance) {
	struct background *call = malloc(sizeof *call);
	*call = (struct background){.instance = instance};
	CHECK(pthread_create(&call->thread, NULL, run_in_background, call) == 0);
	for (char began = 0; !began; usleep(1000))
		OK(pith_memory_read(instance, 0, &began, 1));
	return call;
}

pith_error *end(struct background *call) {
	void *error;
	CHECK(pthread_join(call->thread, &error) == 0);
	free(call);
	return error;
}

void collect(void) {
	static char zeros[1 << 20];
	pith_image *image;
	for (int i = 0; i < 12; i++)
		FAILS(pith_image_load(zeros, sizeof zeros, NULL, &image), PITH_ERROR_OTHER, "");
}
