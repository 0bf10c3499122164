#include "check.h"

#include <sys/wait.h>

static pith_error *unused(pith_instance *caller, void *data, const pith_value *args, pith_value *results) { abort(); }

#define REFUSED(call) FAILS(call, PITH_ERROR_ARGUMENT, part)

/* use_as_each passes a bad handle to every function. part is some of their errors' text. */
static void use_as_each(void *handle, const char *part) {
	pith_instance *instance;
	pith_func *func;
	uint64_t number;
	uint8_t byte, *view;
	size_t count;
	REFUSED(pith_imports_define(handle, "a", "b", "->", unused, NULL));
	REFUSED(pith_instance_new(handle, NULL, NULL, &instance));
	REFUSED(pith_instance_interrupt(handle));
	REFUSED(pith_instance_set_timeout(handle, 1));
	REFUSED(pith_instance_set_fuel(handle, 1));
	REFUSED(pith_instance_fuel(handle, &number));
	REFUSED(pith_instance_start(handle));
	REFUSED(pith_instance_func(handle, "add", &func));
	REFUSED(pith_instance_call(handle, "nothing", NULL, 0, NULL, 0));
	REFUSED(pith_func_params(handle, NULL, 0, &count));
	REFUSED(pith_func_results(handle, NULL, 0, &count));
	REFUSED(pith_func_call(handle, NULL, 0, NULL, 0));
	REFUSED(pith_memory_size(handle, &number));
	REFUSED(pith_memory_read(handle, 0, &byte, 1));
	REFUSED(pith_memory_write(handle, 0, &byte, 1));
	REFUSED(pith_memory_view(handle, 0, 1, &view));
	REFUSED(pith_memory_grow(handle, 0, NULL));
	CHECK(pith_instance_data(handle) == NULL);
	pith_image_close(handle);
	pith_imports_close(handle);
	pith_instance_close(handle);
}

TEST(a_bad_handle_is_an_error) {
	pith_instance *closed = new_guest(NULL, NULL);
	pith_func *func;
	OK(pith_instance_func(closed, "nothing", &func));
	pith_instance_close(closed);
	pith_instance *open = new_guest(NULL, NULL);
	use_as_each(NULL, "is NULL");
	use_as_each(closed, "has been closed");
	use_as_each(func, "has been closed");
	use_as_each(&func, "is not one");
	FAILS(pith_func_call((pith_func *)open, NULL, 0, NULL, 0), PITH_ERROR_ARGUMENT, "is not one");
	pith_image_close((pith_image *)open);
	OK(run(open, "nothing"));
	pith_instance_close(open);
}

TEST(a_null_pointer_is_an_error) {
	const char *part = " is NULL";
	pith_instance *instance = new_guest(NULL, NULL);
	pith_image *image;
	pith_imports *imports;
	pith_func *func;
	pith_value values[2] = {pith_i32(1), pith_i32(2)};
	size_t count;
	REFUSED(pith_image_open(NULL, NULL, &image));
	REFUSED(pith_image_open("guest.pith", NULL, NULL));
	REFUSED(pith_image_load(NULL, 1, NULL, &image));
	REFUSED(pith_image_load("", 1, NULL, NULL));
	REFUSED(pith_imports_new(NULL));
	OK(pith_imports_new(&imports));
	REFUSED(pith_imports_define(imports, NULL, "b", "->", unused, NULL));
	REFUSED(pith_imports_define(imports, "a", NULL, "->", unused, NULL));
	REFUSED(pith_imports_define(imports, "a", "b", NULL, unused, NULL));
	REFUSED(pith_imports_define(imports, "a", "b", "->", NULL, NULL));
	OK(pith_image_open("guest.pith", NULL, &image));
	REFUSED(pith_instance_new(image, imports, NULL, NULL));
	REFUSED(pith_instance_fuel(instance, NULL));
	REFUSED(pith_instance_func(instance, NULL, &func));
	REFUSED(pith_instance_func(instance, "add", NULL));
	REFUSED(pith_instance_call(instance, NULL, NULL, 0, NULL, 0));
	OK(pith_instance_func(instance, "add", &func));
	REFUSED(pith_func_call(func, NULL, 2, values, 1));
	REFUSED(pith_func_call(func, values, 2, NULL, 1));
	REFUSED(pith_func_params(func, NULL, 1, &count));
	REFUSED(pith_func_results(func, NULL, 0, NULL));
	REFUSED(pith_memory_size(instance, NULL));
	REFUSED(pith_memory_read(instance, 0, NULL, 1));
	REFUSED(pith_memory_write(instance, 0, NULL, 1));
	REFUSED(pith_memory_view(instance, 0, 1, NULL));
	FAILS(pith_error_new(NULL), PITH_ERROR_OTHER, "host function failed");
	CHECK(*pith_error_message(NULL) == 0 && pith_error_exit_code(NULL) == 0);
	pith_instance_close(instance);
	pith_imports_close(imports);
	pith_image_close(image);
}

TEST(the_child_of_a_fork_gets_errors) {
	pith_instance *instance = new_guest(NULL, NULL);
	int status;
	if (fork() == 0) {
		FAILS(run(instance, "nothing"), PITH_ERROR_UNSUPPORTED, "fork");
		pith_instance_close(instance);
		_exit(0);
	}
	CHECK(wait(&status) > 0 && status == 0);
	OK(run(instance, "nothing"));
	pith_instance_close(instance);
}
