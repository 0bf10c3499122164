;; Constants are combined, and operations replaced by cheaper ones.
(module
  (func (export "chain") (param $x i32) (result i32)
    (i32.mul (i32.sub (i32.add (local.get $x) (i32.const 10)) (i32.const 3)) (i32.shl (i32.const 2) (i32.const 3))))
  (func (export "negated comparison") (param $x i32) (param $y i32) (result i32)
    (i32.eqz (i32.lt_s (local.get $x) (local.get $y))))
  (func (export "sign extension by shifts") (param $x i32) (result i32)
    (i32.shr_s (i32.shl (local.get $x) (i32.const 24)) (i32.const 24)))
  (func (export "constant branch") (param $x i32) (result i32)
    (if (result i32) (i32.gt_u (i32.const 2) (i32.const 1)) (then (local.get $x)) (else (unreachable)))))
