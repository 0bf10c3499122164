#include "check.h"

static pith_error *copy_text(pith_instance *caller, void *data, const pith_value *args, pith_value *results) {
	return pith_memory_read(caller, (uint32_t)args[0].of.i32, pith_instance_data(caller), args[1].of.i32);
}

TEST(a_host_function_reads_memory_even_for_a_start_function) {
	char text[6] = "";
	pith_instance *instance;
	OK(instantiate("start.pith", copy_text, OPTIONS(.data = text), &instance));
	CHECK(strcmp(text, "hello") == 0);
	pith_instance_close(instance);
	instance = new_guest(copy_text, OPTIONS(.data = text));
	TRAPS(visit(instance, -1, 5, NULL), PITH_TRAP_HOST, "out of bounds");
	pith_instance_close(instance);
}

static pith_error *misbehave(pith_instance *caller, void *data, const pith_value *args, pith_value *results) {
	switch (args[0].of.i32) {
	case 0:
		return run(caller, "throw");
	case 1:
		return pith_error_new("100% wrong");
	case 2:
		return run(caller, "by_zero");
	case 3:
		TRAPS(run(caller, "outside"), PITH_TRAP_MEMORY_BOUNDS, "");
		results[0].of.i32 = 3;
		return NULL;
	case 4:
		results[0] = pith_f64(1);
		return NULL;
	default:
		pith_instance_close(caller);
		return NULL;
	}
}

TEST(a_host_function_traps_and_passes_traps_on) {
	pith_instance *instance = new_guest(misbehave, OPTIONS(.data = (void *)1));
	int32_t result;
	CHECK(apply(instance, "catch", 0) == 77 && pith_instance_data(instance) == (void *)1);
	pith_error *error = visit(instance, 1, 0, NULL);
	CHECK(strcmp(pith_error_message(error), "100% wrong") == 0);
	TRAPS(error, PITH_TRAP_HOST, "host.visit");
	TRAPS(visit(instance, 2, 0, NULL), PITH_TRAP_DIVIDE_BY_ZERO, "host.visit");
	OK(visit(instance, 3, 0, &result));
	CHECK(result == 3);
	TRAPS(visit(instance, 4, 0, NULL), PITH_TRAP_HOST, "got f64, need i32");
	TRAPS(visit(instance, 5, 0, NULL), PITH_TRAP_INTERRUPTED, "");
	FAILS(run(instance, "nothing"), PITH_ERROR_ARGUMENT, "closed");
	TRAPS(instantiate("start.pith", misbehave, NULL, &instance), PITH_TRAP_INTERRUPTED, "");
}

static pith_error *count_down(pith_instance *caller, void *data, const pith_value *args, pith_value *results) {
	if (args[0].of.i32 == 0) {
		results[0] = args[1];
		return NULL;
	}
	return visit(caller, args[0].of.i32 - 1, args[1].of.i32 + 2, &results[0].of.i32);
}

static void *recurse(void *unused) {
	pith_instance *instance = new_guest(count_down, NULL);
	int32_t result;
	TRAPS(visit(instance, -1, 0, NULL), PITH_TRAP_STACK_OVERFLOW, "the thread's own stack");
	OK(visit(instance, 20, 0, &result));
	CHECK(result == 40);
	pith_instance_close(instance);
	return unused;
}

TEST(calling_back_cannot_overflow_a_threads_stack) {
	pthread_attr_t attributes;
	pthread_t thread;
	pthread_attr_init(&attributes);
	CHECK(pthread_attr_setstacksize(&attributes, 192 << 10) == 0);
	CHECK(pthread_create(&thread, &attributes, recurse, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static pith_error *answer_one(pith_instance *caller, void *data, const pith_value *args, pith_value *results) {
	results[0].of.i32 = 1;
	return NULL;
}

TEST(imports_are_checked_and_can_be_replaced) {
	pith_image *image;
	pith_imports *imports;
	pith_instance *instance;
	OK(pith_image_open("start.pith", NULL, &image));
	OK(pith_imports_new(&imports));
	FAILS(pith_imports_define(imports, "host", "visit", "(ii)i", answer_one, NULL), PITH_ERROR_ARGUMENT, "has no \"->\"");
	FAILS(pith_imports_define(imports, "host", "visit", "externref ->", answer_one, NULL), PITH_ERROR_ARGUMENT, "\"externref\"");
	FAILS(pith_instance_new(image, NULL, NULL, &instance), PITH_ERROR_LINK, "unknown import");
	OK(pith_imports_define(imports, "host", "visit", "->", answer_one, NULL));
	FAILS(pith_instance_new(image, imports, NULL, &instance), PITH_ERROR_LINK, "incompatible");
	OK(pith_imports_define(imports, "host", "visit", "i32 i32 -> i32", answer_one, NULL));
	TRAPS(pith_instance_new(image, imports, OPTIONS(.timeout_ns = 10000000), &instance), PITH_TRAP_TIMEOUT, "timed out");
	pith_imports_close(imports);
	pith_image_close(image);
}
