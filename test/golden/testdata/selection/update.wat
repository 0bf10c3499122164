;; A load, an operation and a store to the same place are one instruction.
(module
  (memory 1)
  (global $count (mut i64) (i64.const 0))
  (func (export "memory") (param $p i32) (param $x i32)
    (i32.store8 offset=3 (local.get $p) (i32.or (i32.load8_u offset=3 (local.get $p)) (local.get $x))))
  (func (export "global")
    (global.set $count (i64.add (global.get $count) (i64.const 1))))
  (func (export "count and test") (param $p i32) (local $n i32)
    (i32.store offset=4 (local.get $p) (local.tee $n (i32.add (i32.load offset=4 (local.get $p)) (i32.const 1))))
    (if (i32.eqz (local.get $n)) (then (unreachable)))))
