/*
 * Pith's C library: it opens the images that "pith build" makes, and runs them.
 * docs/c.md is the guide. This header is C99, and C++ can include it.
 *
 * Errors. A function that can fail returns a pith_error, which the caller owns,
 * or NULL on success. After a failure, a handle that it was to give is NULL.
 *
 * Arguments. A function copies what it needs, and keeps no pointer that it was
 * given, unless it says so. Strings end with a NUL. A pointer may be NULL only
 * where the function says so, or for an array of no elements.
 *
 * Handles. Images, imports, instances and functions are known by handles, which
 * are no addresses, and are never given out twice. So one that is NULL, closed
 * or of another kind gives PITH_ERROR_ARGUMENT, even if another thread closes it
 * at that moment, and closing such a one does nothing.
 *
 * Threads. No handle belongs to a thread. "Any thread" means that calls may
 * overlap with any others. "One thread" means that while one thread is in such a
 * call on an instance, the others get PITH_ERROR_BUSY; its host functions may use
 * the instance again. No function is for a signal handler, and none works in the
 * child of a fork() that came after the library was loaded.
 *
 * Options. Each struct of options starts with its size, and zero is the default of
 * every other field:
 *
 *     pith_instance_options options = {.size = sizeof options, .fuel = 1000};
 *
 * Later versions add fields at the end, and constants to each list. A library that
 * does not know a field or a flag that is set gives PITH_ERROR_UNSUPPORTED.
 */
#ifndef PITH_H
#define PITH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define PITH_CHECKED __attribute__((warn_unused_result))
#else
#define PITH_CHECKED
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pith_error pith_error;
typedef struct pith_image pith_image;
typedef struct pith_imports pith_imports;
typedef struct pith_instance pith_instance;
typedef struct pith_func pith_func;

/* Returns the library's version, such as "0.2.0". The library owns it. Any thread. */
const char *pith_version(void);

/* ---- Errors ---- */

typedef uint32_t pith_code;
enum {
	PITH_OK = 0,                /* the code of NULL */
	PITH_ERROR_OTHER = 1,       /* such as a file that is missing or damaged */
	PITH_ERROR_ARGUMENT = 2,    /* a bad handle, pointer, option, value or range */
	PITH_ERROR_UNSUPPORTED = 3, /* needs another machine, or a later library */
	PITH_ERROR_LINK = 4,        /* imports are missing or of the wrong type */
	PITH_ERROR_NO_EXPORT = 5,   /* the instance has no such function, or no memory */
	PITH_ERROR_LIMIT = 6,       /* past a limit of the instance or the process */
	PITH_ERROR_BUSY = 7,        /* another thread is using the instance */
	PITH_ERROR_SPENT = 8,       /* an earlier call timed out */
	PITH_ERROR_TRAP = 9,        /* the guest was stopped: see pith_error_trap */
	PITH_ERROR_EXIT = 10,       /* the guest exited: see pith_error_exit_code */
	PITH_ERROR_INTERNAL = 11    /* a fault in Pith: close the instance, and report it */
};

/* An instance stays usable after any trap but INTERRUPTED and TIMEOUT. */
typedef uint32_t pith_trap;
enum {
	PITH_TRAP_NONE = 0,
	PITH_TRAP_UNREACHABLE = 1,
	PITH_TRAP_MEMORY_BOUNDS = 2,
	PITH_TRAP_TABLE_BOUNDS = 3,
	PITH_TRAP_UNDEFINED_ELEMENT = 4, /* an indirect call outside the table */
	PITH_TRAP_NULL_ELEMENT = 5,      /* an indirect call to null */
	PITH_TRAP_SIGNATURE = 6,         /* an indirect call to another type */
	PITH_TRAP_DIVIDE_BY_ZERO = 7,
	PITH_TRAP_INTEGER_OVERFLOW = 8,
	PITH_TRAP_INVALID_CONVERSION = 9, /* of NaN to an integer */
	PITH_TRAP_STACK_OVERFLOW = 10,
	PITH_TRAP_HOST = 11,        /* a host function returned an error */
	PITH_TRAP_INTERRUPTED = 12, /* by pith_instance_interrupt or pith_instance_close */
	PITH_TRAP_NULL_REFERENCE = 13,
	PITH_TRAP_CAST = 14,
	PITH_TRAP_ARRAY_BOUNDS = 15,
	PITH_TRAP_OUT_OF_MEMORY = 16, /* in the heap of structs and arrays */
	PITH_TRAP_EXCEPTION = 17,     /* nothing caught it */
	PITH_TRAP_CONSUMED = 18,      /* a second use of a continuation */
	PITH_TRAP_UNHANDLED = 19,     /* a suspension with no handler */
	PITH_TRAP_OUT_OF_FUEL = 20,
	PITH_TRAP_TIMEOUT = 21,
	PITH_TRAP_UNALIGNED = 22, /* an atomic access */
	PITH_TRAP_UNSHARED = 23   /* a wait on a memory that is not shared */
};

/*
 * These read an error, which may be NULL for none. Any thread, until it is freed.
 * The error owns the strings, which are never NULL. The message is the reason alone.
 * The text adds the guest's stack, if there is one, as "pith symbolize" reads it.
 */
pith_code pith_error_code(const pith_error *error);
pith_trap pith_error_trap(const pith_error *error);
uint32_t pith_error_exit_code(const pith_error *error);
const char *pith_error_message(const pith_error *error);
const char *pith_error_text(const pith_error *error);

/* Makes an error for a host function to return. It is never NULL. The caller owns it. Any thread. */
PITH_CHECKED pith_error *pith_error_new(const char *message);

/* Frees an error, which may be NULL. Unlike a handle, it must not be used again. Any thread. */
void pith_error_free(pith_error *error);

/* ---- Values ---- */

typedef uint32_t pith_type;
enum { PITH_I32 = 1, PITH_I64 = 2, PITH_F32 = 3, PITH_F64 = 4, PITH_V128 = 5 };

typedef struct pith_value {
	pith_type type;
	union {
		int32_t i32;
		int64_t i64;
		float f32;
		double f64;
		uint8_t v128[16]; /* in the order of memory */
	} of;
} pith_value;

static inline pith_value pith_i32(int32_t x) { pith_value v; v.type = PITH_I32; v.of.i32 = x; return v; }
static inline pith_value pith_i64(int64_t x) { pith_value v; v.type = PITH_I64; v.of.i64 = x; return v; }
static inline pith_value pith_f32(float x) { pith_value v; v.type = PITH_F32; v.of.f32 = x; return v; }
static inline pith_value pith_f64(double x) { pith_value v; v.type = PITH_F64; v.of.f64 = x; return v; }

/* ---- Images ---- */

enum {
	/* Saves reading the whole image. Damage to its code can then do anything. */
	PITH_IMAGE_SKIP_CHECKSUM = 1,
	/* pith_image_load keeps the pointer. The bytes must stay as they are until the image
	 * and its instances are closed, and all calls on those have returned. */
	PITH_IMAGE_BORROW = 2
};

typedef struct pith_image_options {
	size_t size;
	uint64_t flags;
	const char *sha256; /* NULL, or the digest that the image must have, as sha256sum prints it */
} pith_image_options;

/*
 * These open an image, from a file or from memory. It is machine code: trust it as you
 * would a shared library. options may be NULL. The caller owns *image. Any thread.
 */
PITH_CHECKED pith_error *pith_image_open(const char *path, const pith_image_options *options, pith_image **image);
PITH_CHECKED pith_error *pith_image_load(const void *bytes, size_t size, const pith_image_options *options,
					 pith_image **image);

/* Closes an image. Its instances go on working. Any thread. */
void pith_image_close(pith_image *image);

/* ---- Host functions ---- */

/*
 * A host function runs on the thread that called the guest, and may use the caller as any
 * instance. The two arrays are the library's until it returns. The results have their
 * types already, and are zero.
 *
 * It returns NULL, or an error, which the library takes over and which stops the guest.
 * The error of a call back into the guest keeps its kind and its stack. It must not leave
 * by longjmp, an exception, pthread_exit or cancellation.
 */
typedef pith_error *(*pith_host_func)(pith_instance *caller, void *data, const pith_value *args, pith_value *results);

/* Makes an empty set of imports, for any number of instances. The caller owns *imports. Any thread. */
PITH_CHECKED pith_error *pith_imports_new(pith_imports **imports);

/*
 * Defines a function for later instances, in place of any other of that module and name.
 * A signature is like "i32 i64 -> f64", "v128 ->" or "->". data, which may be NULL, stays the
 * caller's, and is passed to func for as long as such an instance runs. Any thread.
 */
PITH_CHECKED pith_error *pith_imports_define(pith_imports *imports, const char *module, const char *name,
					     const char *signature, pith_host_func func, void *data);

/* Closes a set of imports. Instances keep what they have imported. Any thread. */
void pith_imports_close(pith_imports *imports);

/* ---- Instances ---- */

enum { PITH_MOUNT_READ_ONLY = 1 };

typedef struct pith_mount {
	const char *guest_path; /* such as "/" or "/data" */
	const char *host_path;  /* a directory, which no path leads out of */
	uint64_t flags;
} pith_mount;

/* A guest gets nothing of the host's but what is here, the time and random bytes. */
typedef struct pith_wasi_options {
	size_t size;
	const char *const *args; /* NULL, or a list that ends with NULL, like argv */
	const char *const *env;  /* likewise, of "NAME=value" */
	/* NULL, or three descriptors for input, output and errors, each -1 for none.
	 * They stay the caller's: the instance has duplicates. */
	const int *stdio;
	const pith_mount *mounts;
	size_t mount_count;
	size_t max_descriptors; /* by default 4096 */
} pith_wasi_options;

typedef struct pith_instance_options {
	size_t size;
	const pith_wasi_options *wasi; /* NULL for no WASI */
	void *data;                    /* for pith_instance_data; it stays the caller's */
	uint64_t timeout_ns;           /* for instantiating, and for each call */
	uint64_t fuel;                 /* needs an image from "pith build --fuel" */
	uint64_t max_memory_bytes;     /* by default 4 GiB for each 32-bit memory */
	uint64_t max_table_elements;   /* by default 10,000,000 */
	uint64_t max_stack_bytes;      /* by default 1 MiB */
	uint64_t max_heap_bytes;       /* by default almost 4 GiB */
	uint64_t max_mappings;         /* by default 10,000 */
	uint64_t max_address_space_bytes;
} pith_instance_options;

/*
 * Makes an instance, and runs its start function and, with WASI, its _initialize. imports
 * and options may be NULL. A host function replaces WASI's of the same name. The caller
 * owns *instance. Any thread.
 */
PITH_CHECKED pith_error *pith_instance_new(pith_image *image, pith_imports *imports,
					   const pith_instance_options *options, pith_instance **instance);

/*
 * Closes an instance and its functions. A call in progress is interrupted, and the instance
 * is freed when that has returned; this does not wait for it. Any thread.
 */
void pith_instance_close(pith_instance *instance);

/* Returns the data of the instance's options, or NULL for a bad handle. Any thread. */
void *pith_instance_data(pith_instance *instance);

/*
 * Ends the call in progress, and every later one, with PITH_TRAP_INTERRUPTED. It does not wait,
 * nor wake a host function. The memory can still be read. Any thread.
 */
PITH_CHECKED pith_error *pith_instance_interrupt(pith_instance *instance);

/* Sets how long each later call may take, or 0 for no limit. Any thread. */
PITH_CHECKED pith_error *pith_instance_set_timeout(pith_instance *instance, uint64_t timeout_ns);

/* These set and get the fuel that is left. Most instructions use one unit. One thread. */
PITH_CHECKED pith_error *pith_instance_set_fuel(pith_instance *instance, uint64_t fuel);
PITH_CHECKED pith_error *pith_instance_fuel(pith_instance *instance, uint64_t *fuel);

/* ---- Calls ---- */

/* Runs a WASI command's _start. An exit with the code 0 is success. One thread. */
PITH_CHECKED pith_error *pith_instance_start(pith_instance *instance);

/* Finds an exported function, whose type has no references. The instance owns *func. Any thread. */
PITH_CHECKED pith_error *pith_instance_func(pith_instance *instance, const char *name, pith_func **func);

/*
 * These set *count to how many parameters or results a function has, and write the types of
 * as many as fit in the caller's array. Any thread.
 */
PITH_CHECKED pith_error *pith_func_params(pith_func *func, pith_type *types, size_t capacity, size_t *count);
PITH_CHECKED pith_error *pith_func_results(pith_func *func, pith_type *types, size_t capacity, size_t *count);

/*
 * Calls a function. The counts, and the types of the arguments, must be the function's. The
 * results are written only on success, and may overlap the arguments. One thread.
 */
PITH_CHECKED pith_error *pith_func_call(pith_func *func, const pith_value *args, size_t arg_count,
					pith_value *results, size_t result_count);

/* Is pith_instance_func and pith_func_call in one. One thread. */
PITH_CHECKED pith_error *pith_instance_call(pith_instance *instance, const char *name, const pith_value *args,
					    size_t arg_count, pith_value *results, size_t result_count);

/* ---- Memory: the instance's first, exported or not ---- */

/* Gives the size in bytes. Any thread. */
PITH_CHECKED pith_error *pith_memory_size(pith_instance *instance, uint64_t *size);

/*
 * These copy size bytes, or none if any is out of bounds. Any thread, but nothing orders them
 * with the accesses of a guest that is running on another.
 */
PITH_CHECKED pith_error *pith_memory_read(pith_instance *instance, uint64_t offset, void *buffer, size_t size);
PITH_CHECKED pith_error *pith_memory_write(pith_instance *instance, uint64_t offset, const void *bytes, size_t size);

/*
 * Gives the address of size bytes of the memory itself. The instance owns them, and the address
 * holds until the guest next runs, the memory grows or the instance is closed. Any thread.
 */
PITH_CHECKED pith_error *pith_memory_view(pith_instance *instance, uint64_t offset, size_t size, uint8_t **bytes);

/* Adds pages of 64 KiB. previous, which may be NULL, gets how many there were. One thread. */
PITH_CHECKED pith_error *pith_memory_grow(pith_instance *instance, uint64_t pages, uint64_t *previous);

/* ---- Signals ---- */

/*
 * Makes the process's signal handlers and the library's work together: it gives each SA_ONSTACK,
 * and goes ahead of those for SIGSEGV, SIGBUS, SIGILL, SIGFPE and SIGURG, which then get all but
 * a guest's own faults. Loading the library does this, and so does pith_instance_new. Call it after
 * setting a signal's action at any later time, and before a guest next runs. Any thread.
 */
PITH_CHECKED pith_error *pith_adopt_signals(void);

#ifdef __cplusplus
}
#endif

#endif
