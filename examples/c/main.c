/*
 * A C host for the guest of examples/embed. From the top of the repository:
 *
 *     make build capi
 *     bin/pith build -o bin/guest.pith examples/embed/guest.wasm
 *     export PKG_CONFIG_PATH=bin/capi/lib/pkgconfig LD_LIBRARY_PATH=bin/capi/lib
 *     cc -o bin/example examples/c/main.c $(pkg-config --cflags --libs pith)
 *     bin/example bin/guest.pith
 */
#include <inttypes.h>
#include <pith.h>
#include <stdio.h>
#include <stdlib.h>

static void must(pith_error *error) {
	if (error != NULL) {
		fprintf(stderr, "%s\n", pith_error_text(error));
		pith_error_free(error);
		exit(1);
	}
}

/* print is the guest's one import. Its arguments are an address and a length. */
static pith_error *print(pith_instance *caller, void *stream, const pith_value *args, pith_value *results) {
	uint32_t address = (uint32_t)args[0].of.i32, length = (uint32_t)args[1].of.i32;
	uint8_t *text;
	pith_error *error = pith_memory_view(caller, address, length, &text);
	(void)results;
	if (error != NULL)
		return error; /* The guest traps. */
	fwrite(text, 1, length, stream);
	fputc('\n', stream);
	return NULL;
}

int main(int argc, char **argv) {
	if (argc != 2) {
		fprintf(stderr, "usage: %s guest.pith\n", argv[0]);
		return 2;
	}
	pith_image *image;
	must(pith_image_open(argv[1], NULL, &image));

	pith_imports *imports;
	must(pith_imports_new(&imports));
	must(pith_imports_define(imports, "host", "print", "i32 i32 ->", print, stdout));

	pith_instance_options options = {.size = sizeof options, .max_memory_bytes = 1 << 20};
	pith_instance *instance;
	must(pith_instance_new(image, imports, &options, &instance));
	pith_imports_close(imports);
	pith_image_close(image);

	must(pith_instance_call(instance, "greet", NULL, 0, NULL, 0));

	/* A function that is called often is looked up once. */
	pith_func *fib;
	pith_value n = pith_i32(30), result;
	must(pith_instance_func(instance, "fib", &fib));
	must(pith_func_call(fib, &n, 1, &result, 1));
	printf("fib(30) = %" PRId64 "\n", result.of.i64);

	/* A trap leaves the instance usable. Its text, unlike its message, has the stack for pith symbolize. */
	pith_value args[] = {pith_i32(10), pith_i32(0)};
	pith_error *error = pith_instance_call(instance, "average", args, 2, &result, 1);
	printf("average(10, 0) trapped: %s\n", pith_error_message(error));
	fprintf(stderr, "%s\n", pith_error_text(error));
	pith_error_free(error);

	must(pith_instance_set_timeout(instance, 50 * 1000 * 1000));
	error = pith_instance_call(instance, "spin", NULL, 0, NULL, 0);
	printf("spin timed out: %s\n", pith_error_trap(error) == PITH_TRAP_TIMEOUT ? "yes" : "no");
	pith_error_free(error);

	pith_instance_close(instance);
	return 0;
}
