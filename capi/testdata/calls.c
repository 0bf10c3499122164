#include "check.h"

#include <fenv.h>

TEST(values_keep_their_bits_both_ways) {
	pith_instance *instance = new_guest(NULL, NULL);
	pith_value args[] = {pith_i32(-2), pith_i64(INT64_MIN + 3), pith_f32(0), pith_f64(-0.1), {.type = PITH_V128}}, results[5];
	args[2].of.i32 = 0x7fa00001; /* a signalling NaN */
	memcpy(args[4].of.v128, "0123456789abcdef", 16);
	OK(pith_instance_call(instance, "mirror", args, 5, results, 5));
	for (int i = 0; i < 5; i++)
		CHECK(results[i].type == args[4 - i].type);
	CHECK(memcmp(results[0].of.v128, "0123456789abcdef", 16) == 0);
	CHECK(results[1].of.f64 == -0.1 && results[2].of.i32 == 0x7fa00001);
	CHECK(results[3].of.i64 == INT64_MIN + 3 && results[4].of.i32 == -2);

	pith_value many[18];
	for (int i = 0; i < 17; i++)
		many[i] = (pith_value){PITH_V128, {.v128 = {[15] = i}}};
	many[17] = pith_i32(99);
	OK(pith_instance_call(instance, "many", many, 18, many, 2));
	CHECK(many[0].of.i32 == 99 && many[1].of.v128[15] == 16);
	pith_instance_close(instance);
}

TEST(a_function_tells_its_type_and_checks_calls) {
	pith_instance *instance = new_guest(NULL, NULL);
	pith_func *func, *again;
	pith_type types[3] = {0};
	size_t count;
	OK(pith_instance_func(instance, "mirror", &func));
	OK(pith_instance_func(instance, "mirror", &again));
	CHECK(func == again);
	OK(pith_func_params(func, types, 2, &count));
	CHECK(count == 5 && types[0] == PITH_I32 && types[1] == PITH_I64 && types[2] == 0);
	OK(pith_instance_func(instance, "fdiv", &func));
	OK(pith_func_results(func, types, 3, &count));
	CHECK(count == 1 && types[0] == PITH_F64 && types[1] == PITH_I64);

	pith_value args[] = {pith_f64(1), pith_f32(2)}, result = pith_i32(5);
	FAILS(pith_func_call(func, args, 1, &result, 1), PITH_ERROR_ARGUMENT, "func(f64, f64) -> (f64)");
	FAILS(pith_func_call(func, args, 2, NULL, 0), PITH_ERROR_ARGUMENT, "0 results");
	FAILS(pith_func_call(func, args, 2, &result, 1), PITH_ERROR_ARGUMENT, "argument 2 of \"fdiv\": got f32, need f64");
	args[0].type = 99;
	FAILS(pith_func_call(func, args, 2, &result, 1), PITH_ERROR_ARGUMENT, "got type 99");
	CHECK(result.type == PITH_I32 && result.of.i32 == 5);
	FAILS(run(instance, "missing"), PITH_ERROR_NO_EXPORT, "\"missing\"");
	FAILS(pith_instance_start(instance), PITH_ERROR_NO_EXPORT, "_start");
	FAILS(run(instance, "reference"), PITH_ERROR_UNSUPPORTED, "externref");
	pith_instance_close(instance);
}

TEST(a_trap_has_its_kind_and_text) {
	static const struct {
		const char *name, *message;
		pith_trap kind;
	} traps[] = {
		{"unreachable", "unreachable", PITH_TRAP_UNREACHABLE},
		{"outside", "out of bounds memory", PITH_TRAP_MEMORY_BOUNDS},
		{"by_zero", "divide by zero", PITH_TRAP_DIVIDE_BY_ZERO},
		{"overflow", "integer overflow", PITH_TRAP_INTEGER_OVERFLOW},
		{"nan", "invalid conversion", PITH_TRAP_INVALID_CONVERSION},
		{"no_slot", "out of bounds table", PITH_TRAP_TABLE_BOUNDS},
		{"no_element", "undefined element", PITH_TRAP_UNDEFINED_ELEMENT},
		{"null_element", "uninitialized element", PITH_TRAP_NULL_ELEMENT},
		{"other_type", "type mismatch", PITH_TRAP_SIGNATURE},
		{"null", "null", PITH_TRAP_NULL_REFERENCE},
		{"throw", "exception", PITH_TRAP_EXCEPTION},
		{"deep", "stack", PITH_TRAP_STACK_OVERFLOW},
	};
	pith_instance *instance = new_guest(NULL, NULL);
	for (size_t i = 0; i < sizeof traps / sizeof *traps; i++) {
		pith_error *error = run(instance, traps[i].name);
		check(traps[i].name, strstr(pith_error_message(error), traps[i].message), pith_error_message(error));
		CHECK(!strchr(pith_error_message(error), '\n'));
		TRAPS(error, traps[i].kind, "[pith-image:");
		CHECK(apply(instance, "load", 16) == 'h');
	}
	pith_instance_close(instance);
}

TEST(memory_is_checked) {
	pith_instance *instance = new_guest(NULL, OPTIONS(.max_memory_bytes = 3 << 16));
	char text[] = "?????";
	uint8_t *view;
	uint64_t size, previous;
	OK(pith_memory_read(instance, 16, text, 5));
	CHECK(strcmp(text, "hello") == 0);
	OK(pith_memory_write(instance, 65535, "x", 1));
	OK(pith_memory_view(instance, 65534, 2, &view));
	view[0] = view[1] + 1;
	CHECK(apply(instance, "load", 65534) == 'y');
	OK(pith_memory_read(instance, 65536, NULL, 0));

	FAILS(pith_memory_read(instance, 65535, text, 2), PITH_ERROR_ARGUMENT, "2 bytes at offset 65535 are out of bounds");
	FAILS(pith_memory_write(instance, 65535, "zz", 2), PITH_ERROR_ARGUMENT, "out of bounds");
	FAILS(pith_memory_write(instance, UINT64_MAX, "zz", 2), PITH_ERROR_ARGUMENT, "out of bounds");
	FAILS(pith_memory_read(instance, 1, text, SIZE_MAX), PITH_ERROR_ARGUMENT, "out of bounds");
	FAILS(pith_memory_view(instance, 1, SIZE_MAX, &view), PITH_ERROR_ARGUMENT, "out of bounds");
	CHECK(view == NULL && text[0] == 'h' && apply(instance, "load", 65535) == 'x');

	OK(pith_memory_grow(instance, 1, NULL));
	OK(pith_memory_grow(instance, 1, &previous));
	OK(pith_memory_size(instance, &size));
	CHECK(previous == 2 && size == 3 << 16 && apply(instance, "grow", 1) == -1);
	FAILS(pith_memory_grow(instance, 1, NULL), PITH_ERROR_LIMIT, "");
	pith_instance_close(instance);
}

TEST(each_limit_holds) {
	pith_instance *instance;
	FAILS(instantiate("guest.pith", NULL, OPTIONS(.max_memory_bytes = 1), &instance), PITH_ERROR_LIMIT, "memor");
	FAILS(instantiate("guest.pith", NULL, OPTIONS(.max_table_elements = 1), &instance), PITH_ERROR_LIMIT, "table");
	FAILS(instantiate("guest.pith", NULL, OPTIONS(.max_mappings = 1), &instance), PITH_ERROR_LIMIT, "mapping");
	FAILS(instantiate("guest.pith", NULL, OPTIONS(.max_address_space_bytes = 1), &instance), PITH_ERROR_LIMIT, "address");
	CHECK(instance == NULL);

	instance = new_guest(NULL, NULL);
	CHECK(apply(instance, "descend", 10000) == 10000 && apply(instance, "allocate", 4 << 20) == 4 << 20);
	pith_instance_close(instance);
	instance = new_guest(NULL, OPTIONS(.max_stack_bytes = 64 << 10, .max_heap_bytes = 2 << 20));
	pith_value depth = pith_i32(10000), size = pith_i32(4 << 20);
	TRAPS(pith_instance_call(instance, "descend", &depth, 1, &depth, 1), PITH_TRAP_STACK_OVERFLOW, "");
	TRAPS(pith_instance_call(instance, "allocate", &size, 1, &size, 1), PITH_TRAP_OUT_OF_MEMORY, "");
	pith_instance_close(instance);
}

TEST(fuel_runs_out) {
	pith_instance *instance;
	uint64_t fuel;
	FAILS(instantiate("guest.pith", NULL, OPTIONS(.fuel = 1), &instance), PITH_ERROR_UNSUPPORTED, "pith build --fuel");
	OK(instantiate("fuel.pith", NULL, OPTIONS(.fuel = 1000), &instance));
	apply(instance, "load", 0);
	OK(pith_instance_fuel(instance, &fuel));
	CHECK(fuel < 1000 && fuel > 990);
	TRAPS(run(instance, "spin"), PITH_TRAP_OUT_OF_FUEL, "fuel");
	OK(pith_instance_set_fuel(instance, 10));
	CHECK(apply(instance, "load", 16) == 'h');
	pith_instance_close(instance);
}

static pith_error *round_differently(pith_instance *caller, void *data, const pith_value *args, pith_value *results) {
	CHECK(fegetround() == FE_DOWNWARD);
	fesetround(FE_TOWARDZERO);
	return NULL;
}

TEST(the_hosts_rounding_is_not_the_guests) {
	pith_instance *instance = new_guest(round_differently, NULL);
	pith_value args[] = {pith_f64(1), pith_f64(10)}, result;
	fesetround(FE_DOWNWARD);
	OK(pith_instance_call(instance, "fdiv", args, 2, &result, 1));
	CHECK(result.of.i64 == 0x3fb999999999999a && fegetround() == FE_DOWNWARD);
	OK(visit(instance, 0, 0, NULL));
	CHECK(fegetround() == FE_TOWARDZERO);
	pith_instance_close(instance);
}
