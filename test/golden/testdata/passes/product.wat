;; A product that is made from halves becomes two multiplications, one for each half of the result.
(module
  (func (export "halves") (param $x i64) (param $y i64) (result i64 i64)
    (local $x0 i64) (local $x1 i64) (local $y0 i64) (local $y1 i64) (local $low i64) (local $first i64) (local $second i64)
    (local.set $x0 (i64.and (local.get $x) (i64.const 0xffffffff)))
    (local.set $x1 (i64.shr_u (local.get $x) (i64.const 32)))
    (local.set $y0 (i64.and (local.get $y) (i64.const 0xffffffff)))
    (local.set $y1 (i64.shr_u (local.get $y) (i64.const 32)))
    (local.set $low (i64.mul (local.get $x0) (local.get $y0)))
    (local.set $first (i64.add (i64.mul (local.get $x1) (local.get $y0)) (i64.shr_u (local.get $low) (i64.const 32))))
    (local.set $second (i64.add (i64.mul (local.get $x0) (local.get $y1)) (i64.and (local.get $first) (i64.const 0xffffffff))))
    (i64.or (i64.shl (local.get $second) (i64.const 32)) (i64.and (local.get $low) (i64.const 0xffffffff)))
    (i64.add
      (i64.add (i64.mul (local.get $x1) (local.get $y1)) (i64.shr_u (local.get $first) (i64.const 32)))
      (i64.shr_u (local.get $second) (i64.const 32)))))
