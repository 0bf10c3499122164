/* The functions of pith.h that go into Go. They check the caller's pointers, and read its options. */
#include <string.h>

#include "_cgo_export.h"
#include "thread.h"

#define HANDLE(pointer) ((uintptr_t)(pointer))

#define TRY(call)                           \
	do {                                \
		pith_error *failure = call; \
		if (failure != NULL)        \
			return failure;     \
	} while (0)

static pith_error *null_error(const char *function, const char *name) {
	return errorf(PITH_ERROR_ARGUMENT, PITH_TRAP_NONE, "%s: %s is NULL", function, name);
}

#define NEED(pointer) TRY((pointer) == NULL ? null_error(__func__, #pointer) : NULL)
#define NEED_ARRAY(pointer, count) TRY((pointer) == NULL && (count) > 0 ? null_error(__func__, #pointer) : NULL)

/* NEED_OUT also clears a handle, which is what a failure leaves. */
#define NEED_OUT(pointer)        \
	do {                     \
		NEED(pointer);   \
		*pointer = NULL; \
	} while (0)

/* No struct of options will be larger, so such a size is garbage. */
enum { MAX_OPTIONS_SIZE = 4096 };

/* read_options copies a struct from a program that may have been built with an earlier or a later pith.h. */
static pith_error *read_options(void *to, size_t known, const void *from, const char *type) {
	memset(to, 0, known);
	if (from == NULL)
		return NULL;
	size_t size = *(const size_t *)from;
	if (size == 0 || size % sizeof size != 0 || size > MAX_OPTIONS_SIZE)
		return errorf(PITH_ERROR_ARGUMENT, PITH_TRAP_NONE, "the size of a %s is %zu: set it with sizeof", type, size);
	for (size_t i = known; i < size; i++)
		if (((const char *)from)[i] != 0)
			return errorf(PITH_ERROR_UNSUPPORTED, PITH_TRAP_NONE, "a %s has a field that needs a later libpith", type);
	memcpy(to, from, size < known ? size : known);
	return NULL;
}

#define READ_OPTIONS(type, name, from) \
	type name;                     \
	TRY(read_options(&name, sizeof name, from, #type))

const char *pith_version(void) {
	const char *version = "";
	pith_error_free(IN_GO(goVersion(&version)));
	return version;
}

void pith_error_free(pith_error *error) {
	if (error != NULL && error->cause != 0)
		free_error(IN_GO(goCauseClose(error->cause)));
	free_error(error);
}

pith_error *pith_image_open(const char *path, const pith_image_options *options, pith_image **image) {
	NEED_OUT(image);
	NEED(path);
	READ_OPTIONS(pith_image_options, known, options);
	return IN_GO(goImageOpen(path, &known, (uintptr_t *)image));
}

pith_error *pith_image_load(const void *bytes, size_t size, const pith_image_options *options, pith_image **image) {
	NEED_OUT(image);
	NEED_ARRAY(bytes, size);
	READ_OPTIONS(pith_image_options, known, options);
	return IN_GO(goImageLoad((void *)bytes, size, &known, (uintptr_t *)image));
}

void pith_image_close(pith_image *image) { pith_error_free(IN_GO(goImageClose(HANDLE(image)))); }

pith_error *pith_imports_new(pith_imports **imports) {
	NEED_OUT(imports);
	return IN_GO(goImportsNew((uintptr_t *)imports));
}

pith_error *pith_imports_define(pith_imports *imports, const char *module, const char *name, const char *signature,
				pith_host_func func, void *data) {
	NEED(module);
	NEED(name);
	NEED(signature);
	NEED(func);
	return IN_GO(goImportsDefine(HANDLE(imports), module, name, signature, func, (uintptr_t)data));
}

void pith_imports_close(pith_imports *imports) { pith_error_free(IN_GO(goImportsClose(HANDLE(imports)))); }

pith_error *pith_instance_new(pith_image *image, pith_imports *imports, const pith_instance_options *options,
			      pith_instance **instance) {
	NEED_OUT(instance);
	READ_OPTIONS(pith_instance_options, known, options);
	READ_OPTIONS(pith_wasi_options, wasi, known.wasi);
	NEED_ARRAY(wasi.mounts, wasi.mount_count);
	if (known.wasi != NULL)
		known.wasi = &wasi;
	return IN_GUEST(goInstanceNew(HANDLE(image), HANDLE(imports), &known, (uintptr_t)known.data, (uintptr_t *)instance));
}

void pith_instance_close(pith_instance *instance) { pith_error_free(IN_GO(goInstanceClose(HANDLE(instance)))); }

void *pith_instance_data(pith_instance *instance) {
	uintptr_t data = 0;
	pith_error_free(IN_GO(goInstanceData(HANDLE(instance), &data)));
	return (void *)data;
}

pith_error *pith_instance_interrupt(pith_instance *instance) { return IN_GO(goInstanceInterrupt(HANDLE(instance))); }

pith_error *pith_instance_set_timeout(pith_instance *instance, uint64_t timeout_ns) {
	return IN_GO(goInstanceSetTimeout(HANDLE(instance), timeout_ns));
}

pith_error *pith_instance_set_fuel(pith_instance *instance, uint64_t fuel) {
	return IN_GO(goInstanceSetFuel(HANDLE(instance), fuel));
}

pith_error *pith_instance_fuel(pith_instance *instance, uint64_t *fuel) {
	NEED(fuel);
	return IN_GO(goInstanceFuel(HANDLE(instance), fuel));
}

pith_error *pith_instance_start(pith_instance *instance) { return IN_GUEST(goInstanceStart(HANDLE(instance))); }

pith_error *pith_instance_func(pith_instance *instance, const char *name, pith_func **func) {
	NEED_OUT(func);
	NEED(name);
	return IN_GO(goInstanceFunc(HANDLE(instance), name, (uintptr_t *)func));
}

pith_error *pith_func_params(pith_func *func, pith_type *types, size_t capacity, size_t *count) {
	NEED_ARRAY(types, capacity);
	NEED(count);
	return IN_GO(goFuncTypes(HANDLE(func), false, types, capacity, count));
}

pith_error *pith_func_results(pith_func *func, pith_type *types, size_t capacity, size_t *count) {
	NEED_ARRAY(types, capacity);
	NEED(count);
	return IN_GO(goFuncTypes(HANDLE(func), true, types, capacity, count));
}

pith_error *pith_func_call(pith_func *func, const pith_value *args, size_t arg_count, pith_value *results, size_t result_count) {
	NEED_ARRAY(args, arg_count);
	NEED_ARRAY(results, result_count);
	struct call call; /* An initialiser would clear its words. */
	call.args = args;
	call.arg_count = arg_count;
	call.results = results;
	call.result_count = result_count;
	call.error = NULL;
	return IN_GUEST((goFuncCall(HANDLE(func), &call), call.error));
}

pith_error *pith_instance_call(pith_instance *instance, const char *name, const pith_value *args, size_t arg_count,
			       pith_value *results, size_t result_count) {
	NEED(name);
	pith_func *func;
	TRY(pith_instance_func(instance, name, &func));
	return pith_func_call(func, args, arg_count, results, result_count);
}

pith_error *pith_memory_size(pith_instance *instance, uint64_t *size) {
	NEED(size);
	return IN_GO(goMemorySize(HANDLE(instance), size));
}

pith_error *pith_memory_read(pith_instance *instance, uint64_t offset, void *buffer, size_t size) {
	NEED_ARRAY(buffer, size);
	return IN_GO(goMemoryCopy(HANDLE(instance), offset, buffer, size, false));
}

pith_error *pith_memory_write(pith_instance *instance, uint64_t offset, const void *bytes, size_t size) {
	NEED_ARRAY(bytes, size);
	return IN_GO(goMemoryCopy(HANDLE(instance), offset, (void *)bytes, size, true));
}

pith_error *pith_memory_view(pith_instance *instance, uint64_t offset, size_t size, uint8_t **bytes) {
	NEED_OUT(bytes);
	return IN_GO(goMemoryView(HANDLE(instance), offset, size, (uintptr_t *)bytes));
}

pith_error *pith_memory_grow(pith_instance *instance, uint64_t pages, uint64_t *previous) {
	uint64_t unwanted;
	return IN_GO(goMemoryGrow(HANDLE(instance), pages, previous ? previous : &unwanted));
}

pith_error *pith_adopt_signals(void) { return IN_GO(goAdoptSignals()); }
