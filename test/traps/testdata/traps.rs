//! Traps in the way that its argument names. Rust checks its arithmetic and has no words for
//! tables, so those instructions are written out.
#![feature(asm_experimental_arch, bench_black_box, core_intrinsics)]

use std::arch::asm;
use std::hint::black_box;
use std::{env, intrinsics, mem, process, ptr};

#[inline(never)]
unsafe fn call(f: usize) -> i32 {
    mem::transmute::<usize, fn(i32) -> i32>(black_box(f))(1) + 1
}

#[inline(never)]
unsafe fn divide<T: Copy>(a: T, b: T) -> T {
    intrinsics::unchecked_div(black_box(a), black_box(b))
}

#[inline(never)]
unsafe fn truncate(x: f64) -> i32 {
    let n;
    asm!("local.get {}", "i32.trunc_f64_s", "local.set {}", in(local) x, out(local) n);
    n
}

#[inline(never)]
unsafe fn copy_table(to: usize) -> i32 {
    asm!(
        ".tabletype __indirect_function_table, funcref",
        "local.get {}", "i32.const 0", "i32.const 1",
        "table.copy __indirect_function_table, __indirect_function_table",
        in(local) to,
    );
    0
}

static mut SINK: i32 = 0;

#[inline(never)]
unsafe fn recurse(n: i32) -> i32 {
    if n != -1 {
        ptr::write_volatile(&mut SINK, recurse(n + 1));
    }
    ptr::read_volatile(&SINK)
}

fn half(x: f64) -> f64 {
    x / 2.0
}

unsafe fn fail(way: &str) -> i32 {
    let far = black_box(0x7fff_fff0_usize);
    match way {
        "unreachable" => return [1, 2, 3][far],
        "load" => SINK = ptr::read_volatile(far as *const i32),
        "store" => ptr::write_volatile(far as *mut u64, 1),
        "fill" => ptr::write_bytes(1024 as *mut u8, 1, far),
        "copy" => ptr::copy(way.as_ptr(), far as *mut u8, black_box(100)),
        "table" => return copy_table(far),
        "undefined" => return call(far) + 1,
        "null" => return call(0) + 2,
        "signature" => return call(half as usize) + 3,
        "divide" => return divide(1_u64, 0) as i32,
        "remainder" => return intrinsics::unchecked_rem(black_box(1), black_box(0)),
        "overflow" => return divide(i32::MIN, -1),
        "nan" => return truncate(f64::NAN) + 4,
        "huge" => return truncate(1e30) + 5,
        "recurse" => return recurse(0) + 6,
        "exit" => process::exit(3),
        _ => {}
    }
    0
}

fn main() {
    black_box(env::args().skip(1).map(|way| unsafe { fail(&way) }).sum::<i32>());
}
