/*
 * What changes for a thread of the host as it goes into Go and comes back.
 *
 * A C program may round its floats another way, flush them to zero or trap on them, as one
 * linked with -ffast-math does. Guests and Go need the default mode.
 */
#ifndef PITH_THREAD_H
#define PITH_THREAD_H

#include "bridge.h"

#if defined(__x86_64__)
typedef uint32_t float_mode;
enum { DEFAULT_FLOAT_MODE = 0x1f80, FLOAT_STATUS_BITS = 0x3f };
static inline float_mode get_float_mode(void) { return __builtin_ia32_stmxcsr(); }
static inline void set_float_mode(float_mode mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__)
typedef uint64_t float_mode;
enum { DEFAULT_FLOAT_MODE = 0, FLOAT_STATUS_BITS = 0 };
static inline float_mode get_float_mode(void) {
	float_mode mode;
	__asm__ volatile("mrs %0, fpcr" : "=r"(mode));
	return mode;
}
static inline void set_float_mode(float_mode mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
#error "Pith runs on x86-64 and arm64"
#endif

struct thread_state {
	/* in_go is false again during a host function. Signal handlers read it. */
	volatile bool in_go;
	/* host_calls counts the host functions in progress. */
	unsigned host_calls;
	float_mode hosts_float_mode;
	/* stack_bottom is 0 until a host function has called back. */
	uintptr_t stack_bottom;
};

/* Any other model of thread-local storage may allocate, which a signal handler must not. */
extern __thread struct thread_state this_thread __attribute__((tls_model("initial-exec")));

/* forked is set in a child, which has none of Go's threads. */
extern bool forked;

static inline bool is_default(float_mode mode) { return (mode & ~(float_mode)FLOAT_STATUS_BITS) == DEFAULT_FLOAT_MODE; }

static inline void enter_go(void) {
	this_thread.hosts_float_mode = get_float_mode();
	if (!is_default(this_thread.hosts_float_mode))
		set_float_mode(DEFAULT_FLOAT_MODE);
	this_thread.in_go = true;
}

static inline void leave_go(void) {
	this_thread.in_go = false;
	if (!is_default(this_thread.hosts_float_mode))
		set_float_mode(this_thread.hosts_float_mode);
}

pith_error *forked_error(void);
pith_error *check_stack(void);

/* IN_GO evaluates a call to Go that gives an error. */
#define IN_GO(call)                        \
	(forked ? forked_error() : ({      \
		enter_go();                \
		pith_error *error_ = call; \
		leave_go();                \
		error_;                    \
	}))

/* IN_GUEST is IN_GO for a call that runs a guest. */
#define IN_GUEST(call) ((this_thread.host_calls > 0 ? check_stack() : NULL) ?: IN_GO(call))

#endif
