#include "check.h"

TEST(another_thread_is_refused_and_can_interrupt) {
	pith_instance *instance = new_guest(NULL, NULL);
	struct background *call = begin(instance);
	char letter;
	FAILS(run(instance, "nothing"), PITH_ERROR_BUSY, "another thread");
	FAILS(pith_memory_grow(instance, 1, NULL), PITH_ERROR_BUSY, "another thread");
	collect();
	OK(pith_instance_interrupt(instance));
	TRAPS(end(call), PITH_TRAP_INTERRUPTED, "[pith-image:");
	TRAPS(run(instance, "nothing"), PITH_TRAP_INTERRUPTED, "interrupted");
	OK(pith_memory_read(instance, 16, &letter, 1));
	CHECK(letter == 'h');
	pith_instance_close(instance);
}

TEST(an_interrupt_before_the_call_is_not_lost) {
	pith_instance *instance = new_guest(NULL, NULL);
	OK(pith_instance_interrupt(instance));
	TRAPS(run(instance, "spin"), PITH_TRAP_INTERRUPTED, "interrupted");
	pith_instance_close(instance);
}

TEST(closing_ends_a_call_on_another_thread) {
	pith_instance *instance = new_guest(NULL, NULL);
	struct background *call = begin(instance);
	pith_instance_close(instance);
	TRAPS(end(call), PITH_TRAP_INTERRUPTED, "");
}

TEST(a_timeout_spends_the_instance) {
	pith_instance *instance = new_guest(NULL, OPTIONS(.timeout_ns = UINT64_MAX));
	OK(run(instance, "nothing"));
	OK(pith_instance_set_timeout(instance, 300000000));
	TRAPS(run(instance, "spin"), PITH_TRAP_TIMEOUT, "timed out");
	OK(pith_instance_set_timeout(instance, 0));
	FAILS(run(instance, "nothing"), PITH_ERROR_SPENT, "earlier call");
	pith_instance_close(instance);
}

static pith_image *image;
static pith_imports *imports;

static pith_error *add_by_calling_back(pith_instance *caller, void *data, const pith_value *args, pith_value *results) {
	CHECK(pthread_equal(pthread_self(), *(pthread_t *)pith_instance_data(caller)));
	return pith_instance_call(caller, "add", args, 2, results, 1);
}

static void *work(void *unused) {
	pthread_t self = pthread_self();
	for (int round = 0; round < 10; round++) {
		pith_instance *instance;
		int32_t sum = 0;
		OK(pith_imports_define(imports, "host", "visit", "i32 i32 -> i32", add_by_calling_back, NULL));
		OK(pith_instance_new(image, imports, OPTIONS(.data = &self), &instance));
		for (int i = 1; i <= 100; i++)
			OK(visit(instance, sum, i, &sum));
		CHECK(sum == 5050);
		TRAPS(run(instance, "outside"), PITH_TRAP_MEMORY_BOUNDS, "");
		pith_instance_close(instance);
	}
	return unused;
}

TEST(threads_share_an_image_and_imports) {
	pthread_t threads[8];
	OK(pith_image_open("guest.pith", NULL, &image));
	OK(pith_imports_new(&imports));
	OK(pith_imports_define(imports, "host", "mirror", "i32 i64 f32 f64 v128 -> v128 f64 f32 i64 i32", add_by_calling_back, NULL));
	for (int wave = 0; wave < 2; wave++) {
		for (int i = 0; i < 8; i++)
			CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
		for (int i = 0; i < 8; i++)
			CHECK(pthread_join(threads[i], NULL) == 0);
	}
	pith_imports_close(imports);
	pith_image_close(image);
}
