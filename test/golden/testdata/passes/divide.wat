;; Division by a constant is multiplication, unless it can trap.
(module
  (func (export "unsigned") (param $x i32) (result i32) (i32.div_u (local.get $x) (i32.const 10)))
  (func (export "power of two") (param $x i32) (result i32) (i32.div_s (local.get $x) (i32.const 8)))
  (func (export "wide remainder") (param $x i64) (result i64) (i64.rem_u (local.get $x) (i64.const 7)))
  (func (export "may overflow") (param $x i32) (result i32) (i32.div_s (local.get $x) (i32.const -1))))
