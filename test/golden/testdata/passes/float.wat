;; A conversion needs no check where a branch has kept its operand in range. One bound is not enough.
(module
  (func (export "signed") (param $x f64) (result i32)
    (if (result i32) (f64.lt (f64.abs (local.get $x)) (f64.const 0x1p31))
      (then (i32.trunc_f64_s (local.get $x))) (else (i32.const 0x80000000))))
  (func (export "unsigned") (param $x f32) (result i32)
    (if (result i32) (i32.and (f32.lt (local.get $x) (f32.const 0x1p32)) (f32.ge (local.get $x) (f32.const 0)))
      (then (i32.trunc_f32_u (local.get $x))) (else (i32.const 0))))
  (func (export "one bound") (param $x f32) (result i32)
    (if (result i32) (f32.lt (local.get $x) (f32.const 0x1p32)) (then (i32.trunc_f32_u (local.get $x))) (else (i32.const 0)))))
