;; Gives WASI's adapter its memory from 1 GiB on, for a program whose heap stays below that.
(module
  (import "main" "memory" (memory 0))
  (global $next (mut i32) (i32.const 0x40000000))
  (func (export "cabi_realloc") (param $old i32) (param $old-size i32) (param $align i32) (param $size i32) (result i32)
    (local $lacking i32)
    (global.get $next)
    (global.set $next (i32.add (global.get $next) (i32.and (i32.add (local.get $size) (i32.const 0xffff)) (i32.const -0x10000))))
    (local.set $lacking (i32.sub (i32.shr_u (global.get $next) (i32.const 16)) (memory.size)))
    (if (i32.gt_s (local.get $lacking) (i32.const 0))
      (then (if (i32.lt_s (memory.grow (local.get $lacking)) (i32.const 0)) (then unreachable))))))
