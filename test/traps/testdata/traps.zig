//! Traps in the way that its argument names. It is built without safety checks.
const std = @import("std");

var sink: i32 = 0;

/// Returns a value that the compiler does not know.
fn hide(comptime T: type, value: T) T {
    var cell = value;
    return @as(*volatile T, &cell).*;
}

fn keep(value: i32) void {
    @as(*volatile i32, &sink).* = value;
}

noinline fn call(f: usize) i32 {
    return @as(*allowzero const fn (i32) i32, @ptrFromInt(f))(1) +% 1;
}

noinline fn divide(comptime T: type, a: T, b: T) T {
    return @divTrunc(hide(T, a), hide(T, b));
}

noinline fn truncate(x: f64) i32 {
    return asm volatile ("local.get %[x]\ni32.trunc_f64_s\nlocal.set %[n]"
        : [n] "=r" (-> i32),
        : [x] "r" (x),
    );
}

noinline fn copyTable(to: usize) void {
    asm volatile (
        \\.tabletype __indirect_function_table, funcref
        \\local.get %[to]
        \\i32.const 0
        \\i32.const 1
        \\table.copy __indirect_function_table, __indirect_function_table
        :
        : [to] "r" (to),
    );
}

noinline fn recurse(n: i32) i32 {
    if (n != -1) keep(recurse(n +% 1));
    return @as(*volatile i32, &sink).*;
}

fn half(x: f64) f64 {
    return x / 2;
}

fn is(way: []const u8, name: []const u8) bool {
    return std.mem.eql(u8, way, name);
}

fn fail(way: []const u8) void {
    const far = hide(usize, 0x7ffffff0);
    if (is(way, "unreachable")) @trap();
    if (is(way, "load")) keep(@as(*const i32, @ptrFromInt(far)).*);
    if (is(way, "store")) @as(*volatile f64, @ptrFromInt(far)).* = 1;
    if (is(way, "fill")) @memset(@as([*]u8, @ptrFromInt(1024))[0..far], 1);
    if (is(way, "copy")) @memcpy(@as([*]u8, @ptrFromInt(far)), way.ptr[0..hide(usize, 100)]);
    if (is(way, "table")) copyTable(far);
    if (is(way, "undefined")) keep(call(far));
    if (is(way, "null")) keep(call(hide(usize, 0)));
    if (is(way, "signature")) keep(call(hide(usize, @intFromPtr(&half))));
    if (is(way, "divide")) keep(@truncate(divide(i64, 1, 0)));
    if (is(way, "remainder")) keep(@bitCast(hide(u32, 1) % hide(u32, 0)));
    if (is(way, "overflow")) keep(divide(i32, std.math.minInt(i32), -1));
    if (is(way, "nan")) keep(truncate(std.math.nan(f64)));
    if (is(way, "huge")) keep(truncate(1e30));
    if (is(way, "recurse")) keep(recurse(0));
    if (is(way, "exit")) std.process.exit(3);
}

pub fn main() !void {
    const args = try std.process.argsAlloc(std.heap.wasm_allocator);
    fail(args[1]);
}
