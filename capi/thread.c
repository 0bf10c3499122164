#define _GNU_SOURCE
#include "thread.h"

#include <pthread.h>

__thread struct thread_state this_thread __attribute__((tls_model("initial-exec")));
bool forked;

static void note_fork(void) { forked = true; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

pith_error *forked_error(void) {
	return errorf(PITH_ERROR_UNSUPPORTED, PITH_TRAP_NONE,
		      "the library does not work in the child of a fork: load it after the fork, with dlopen");
}

pith_error *call_host(pith_host_func func, uintptr_t caller, uintptr_t data, const pith_value *args, pith_value *results) {
	leave_go();
	this_thread.host_calls++;
	pith_error *error = func((pith_instance *)caller, (void *)data, args, results);
	this_thread.host_calls--;
	enter_go();
	return error;
}

/* STACK_RESERVE is for one more call, the host function that it may reach, and Go's scheduler. */
enum { STACK_RESERVE = 48 << 10, UNKNOWN_BOTTOM = 1 };

static uintptr_t find_stack_bottom(void) {
	pthread_attr_t attributes;
	void *bottom;
	size_t size;
	if (pthread_getattr_np(pthread_self(), &attributes) != 0)
		return UNKNOWN_BOTTOM;
	pthread_attr_getstack(&attributes, &bottom, &size);
	pthread_attr_destroy(&attributes);
	return (uintptr_t)bottom;
}

/* A guest chooses how deep it and a host function call each other, and each turn takes some of the C stack. */
pith_error *check_stack(void) {
	if (this_thread.stack_bottom == 0)
		this_thread.stack_bottom = find_stack_bottom();
	if ((uintptr_t)__builtin_frame_address(0) - this_thread.stack_bottom >= STACK_RESERVE)
		return NULL;
	return errorf(PITH_ERROR_TRAP, PITH_TRAP_STACK_OVERFLOW, "the thread's own stack is too full to call back into the guest");
}
