noinline fn deep(n: u32) u8 {
    var frame: [512]u8 = undefined;
    const p: *volatile [512]u8 = &frame;
    p[n & 511] = 1;
    return deep(n +% 1) +% p[3];
}

pub fn main() u8 {
    return deep(0);
}
