;; Arithmetic that has an instruction of its own.
(module
  (func (export "scaled sum") (param $x i32) (param $y i32) (result i32)
    (i32.add (i32.add (local.get $x) (i32.shl (local.get $y) (i32.const 3))) (i32.const 5)))
  (func (export "times five") (param $x i64) (result i64) (i64.mul (local.get $x) (i64.const 5)))
  (func (export "and not") (param $x i32) (param $y i32) (result i32)
    (i32.and (local.get $x) (i32.xor (local.get $y) (i32.const -1))))
  (func (export "masked count") (param $x i32) (param $n i32) (result i32)
    (i32.shl (local.get $x) (i32.and (local.get $n) (i32.const 31))))
  (func (export "signed remainder") (param $x i32) (param $y i32) (result i32)
    (i32.rem_s (local.get $x) (local.get $y))))
