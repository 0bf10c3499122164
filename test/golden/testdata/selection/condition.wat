;; Conditions stay in the flags.
(module
  (func (export "select") (param $x i32) (param $y i32) (result i32)
    (select (local.get $x) (local.get $y) (i32.lt_u (local.get $x) (local.get $y))))
  (func (export "bit test") (param $x i32) (result i32)
    (if (i32.and (local.get $x) (i32.const 4)) (then (unreachable)))
    (local.get $x))
  (func (export "unordered") (param $x f64) (param $y f64) (result i32)
    (i32.eqz (f64.lt (local.get $x) (local.get $y))))
  (func (export "count") (param $n i32) (param $x f32) (param $y f32) (result i32)
    (i32.add (local.get $n) (f32.ge (local.get $x) (local.get $y)))))
