/* What the library's C and Go share. None of it is exported. */
#ifndef PITH_BRIDGE_H
#define PITH_BRIDGE_H

#include <stdbool.h>

#include "pith.h"

struct pith_error {
	pith_code code;
	pith_trap trap;
	uint32_t exit_code;
	/* cause is the handle of a trap's Go error, so that a host function can pass the trap on, or 0. */
	uintptr_t cause;
	const char *message, *text;
};

/* Go's exports have no const. */
typedef const char const_char;

/* new_error copies both strings. Without the memory for that, it returns an error that says so. */
pith_error *new_error(struct pith_error fields, size_t message_size, const char *message, size_t text_size, const char *text);
pith_error *errorf(pith_code code, pith_trap trap, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* free_error leaves the cause to its caller. */
void free_error(pith_error *error);

/* Go passes what may be no address as an integer, since its collector checks pointers. */
pith_error *call_host(pith_host_func func, uintptr_t caller, uintptr_t data, const pith_value *args, pith_value *results);

/* The state of one pith_func_call. */
struct call {
	const pith_value *args;
	pith_value *results;
	size_t arg_count, result_count;
	pith_error *error;
	uint64_t words[32];
};

pith_error *adopt_signals(void);
/* Pith installs its handlers with the first guarded instance. They must be known before the host replaces them. */
void note_runtimes_handlers(void);
void note_go_is_ready(void);
bool sigio_is_the_hosts(void);

#endif
