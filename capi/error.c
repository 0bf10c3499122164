/* An error is one block of the C heap, so reading it needs no call to Go. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bridge.h"

static pith_error no_memory = {.code = PITH_ERROR_LIMIT, .message = "out of memory", .text = "out of memory"};

static const char *copy_string(char *to, const char *from, size_t size) {
	if (size > 0)
		memcpy(to, from, size);
	to[size] = 0;
	return to;
}

pith_error *new_error(struct pith_error fields, size_t message_size, const char *message, size_t text_size, const char *text) {
	pith_error *error = malloc(sizeof *error + message_size + 1 + text_size + 1);
	if (error == NULL)
		return &no_memory;
	char *strings = (char *)(error + 1);
	*error = fields;
	error->message = copy_string(strings, message, message_size);
	error->text = copy_string(strings + message_size + 1, text, text_size);
	return error;
}

static pith_error *plain_error(pith_code code, pith_trap trap, const char *message) {
	size_t size = strlen(message);
	return new_error((struct pith_error){.code = code, .trap = trap}, size, message, size, message);
}

pith_error *errorf(pith_code code, pith_trap trap, const char *format, ...) {
	char message[256];
	va_list args;
	va_start(args, format);
	vsnprintf(message, sizeof message, format, args);
	va_end(args);
	return plain_error(code, trap, message);
}

void free_error(pith_error *error) {
	if (error != &no_memory)
		free(error);
}

pith_error *pith_error_new(const char *message) {
	return plain_error(PITH_ERROR_OTHER, PITH_TRAP_NONE, message ? message : "host function failed");
}

pith_code pith_error_code(const pith_error *error) { return error ? error->code : PITH_OK; }
pith_trap pith_error_trap(const pith_error *error) { return error ? error->trap : PITH_TRAP_NONE; }
uint32_t pith_error_exit_code(const pith_error *error) { return error ? error->exit_code : 0; }
const char *pith_error_message(const pith_error *error) { return error ? error->message : ""; }
const char *pith_error_text(const pith_error *error) { return error ? error->text : ""; }
