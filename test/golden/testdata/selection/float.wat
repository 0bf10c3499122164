;; Where the processor's rules are not WebAssembly's.
(module
  (func (export "minimum") (param $x f32) (param $y f32) (result f32) (f32.min (local.get $x) (local.get $y)))
  (func (export "truncation") (param $x f64) (result i32) (i32.trunc_f64_s (local.get $x)))
  (func (export "to unsigned") (param $x f64) (result i32) (i32.trunc_f64_u (local.get $x)))
  (func (export "from unsigned") (param $x i64) (result f64) (f64.convert_i64_u (local.get $x))))
