#[inline(never)]
#[allow(unconditional_recursion)]
fn deep(n: usize) -> u8 {
    let mut frame = [0u8; 512];
    unsafe { std::ptr::write_volatile(&mut frame[n & 511], 1) };
    deep(n + 1).wrapping_add(unsafe { std::ptr::read_volatile(&frame[3]) })
}

fn main() {
    println!("{}", deep(std::env::args().count()));
}
