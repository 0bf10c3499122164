//! zigpool THREADS JOBS <FILE checks a file of Zig as a build server would check many: each job parses it,
//! formats it and hashes the result with the job's number. The output is the same with any number of threads.
const std = @import("std");

const Queue = struct {
    source: [:0]const u8,
    jobs: u32,
    next: std.atomic.Value(u32) = .init(0),

    mutex: std.Thread.Mutex = .{},
    finished: std.Thread.Condition = .{},
    hashes: []?u64,

    fn work(queue: *Queue, scratch: []u8) void {
        while (true) {
            const job = queue.next.fetchAdd(1, .monotonic);
            if (job >= queue.jobs) return;
            const hash = check(queue.source, job, scratch) catch |err| std.debug.panic("job {d}: {t}", .{ job, err });
            queue.mutex.lock();
            defer queue.mutex.unlock();
            queue.hashes[job] = hash;
            queue.finished.signal();
        }
    }

    fn result(queue: *Queue, job: usize) u64 {
        queue.mutex.lock();
        defer queue.mutex.unlock();
        while (queue.hashes[job] == null) queue.finished.wait(&queue.mutex);
        return queue.hashes[job].?;
    }
};

fn check(source: [:0]const u8, job: u32, scratch: []u8) !u64 {
    var arena: std.heap.FixedBufferAllocator = .init(scratch);
    const tree = try std.zig.Ast.parse(arena.allocator(), source, .zig);
    if (tree.errors.len != 0) return error.Syntax;
    return std.hash.Wyhash.hash(job, try tree.renderAlloc(arena.allocator()));
}

fn allMemory() ![]u8 {
    const pages = 750;
    const first = @wasmMemoryGrow(0, pages);
    if (first < 0) return error.OutOfMemory;
    return @as([*]u8, @ptrFromInt(@as(usize, @intCast(first)) * std.wasm.page_size))[0 .. pages * std.wasm.page_size];
}

pub fn main() !void {
    // Zig's own allocator for WebAssembly is not for threads, so only this one allocates. Each worker gets a buffer.
    var state: std.heap.FixedBufferAllocator = .init(try allMemory());
    const gpa = state.allocator();
    const args = try std.process.argsAlloc(gpa);
    if (args.len != 3) return error.Usage;
    const threads = try gpa.alloc(std.Thread, try std.fmt.parseInt(u32, args[1], 10));
    const jobs = try std.fmt.parseInt(u32, args[2], 10);
    const source = try std.fs.File.stdin().readToEndAllocOptions(gpa, 1 << 20, 1 << 20, .@"1", 0);

    var queue: Queue = .{ .source = source, .jobs = jobs, .hashes = try gpa.alloc(?u64, jobs) };
    @memset(queue.hashes, null);
    for (threads) |*thread| {
        const scratch = try gpa.alloc(u8, 10 << 20);
        thread.* = try std.Thread.spawn(.{ .allocator = gpa, .stack_size = 1 << 20 }, Queue.work, .{ &queue, scratch });
    }
    var buffer: [4096]u8 = undefined;
    var out = std.fs.File.stdout().writerStreaming(&buffer);
    for (0..jobs) |job| try out.interface.print("{d} {x:0>16}\n", .{ job, queue.result(job) });
    for (threads) |thread| thread.join();
    try out.interface.flush();
}
