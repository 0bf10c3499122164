;; A load becomes an operand, unless that would move it past a store or another trap.
(module
  (memory 1)
  (func (export "operand") (param $p i32) (param $x i32) (result i32)
    (i32.add (i32.load (local.get $p)) (local.get $x)))
  (func (export "narrow comparison") (param $p i32) (result i32)
    (i32.eq (i32.load8_u (local.get $p)) (i32.const 10)))
  (func (export "extension") (param $p i32) (result i64)
    (i64.extend_i32_s (i32.load (local.get $p))))
  (func (export "before a division") (param $p i32) (param $x i32) (result i32)
    (i32.add (i32.load (local.get $p)) (i32.div_u (local.get $p) (local.get $x)))))
