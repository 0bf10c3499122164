/* The tests in C. Each runs in a process of its own, in a folder that has the images. */
#define _GNU_SOURCE
#include <pith.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void add_test(const char *name, void (*run)(void));

#define TEST(name)                                                                          \
	static void name(void);                                                             \
	__attribute__((constructor)) static void add_##name(void) { add_test(#name, name); } \
	static void name(void)

#define STRING(x) #x
#define PLACE(line) __FILE__ ":" STRING(line)

void check(const char *place, bool holds, const char *what);
void check_error(const char *place, pith_error *error, pith_code code, pith_trap trap, const char *part);

/* All but CHECK free the error. part is some of its text. */
#define CHECK(condition) check(PLACE(__LINE__), condition, #condition)
#define OK(call) check_error(PLACE(__LINE__), call, PITH_OK, PITH_TRAP_NONE, "")
#define FAILS(call, code, part) check_error(PLACE(__LINE__), call, code, PITH_TRAP_NONE, part)
#define TRAPS(call, trap, part) check_error(PLACE(__LINE__), call, PITH_ERROR_TRAP, trap, part)

#define OPTIONS(...) (&(pith_instance_options){.size = sizeof(pith_instance_options), __VA_ARGS__})

/* These instantiate an image with visit, which may be NULL, as host.visit. */
pith_error *instantiate(const char *path, pith_host_func visit, const pith_instance_options *options, pith_instance **instance);
pith_instance *new_guest(pith_host_func visit, const pith_instance_options *options);

/* run calls an export with no parameters or results, and apply one from an i32 to an i32. */
pith_error *run(pith_instance *instance, const char *name);
int32_t apply(pith_instance *instance, const char *name, int32_t x);
pith_error *visit(pith_instance *instance, int32_t a, int32_t b, int32_t *result);

/* A background call is to "spin", on another thread. begin returns once the guest is in its loop. */
struct background {
	pith_instance *instance;
	pthread_t thread;
};
struct background *begin(pith_instance *instance);
pith_error *end(struct background *call);

/* Makes garbage until Go has collected it, for which every running guest must be preempted. */
void collect(void);
