;; What Go computes in 64 bits and then cuts down is computed in 32.
(module
  (memory 1)
  (func (export "address") (param $sp i32) (result i64)
    (i64.load (i32.wrap_i64 (i64.add (i64.extend_i32_u (local.get $sp)) (i64.const 24)))))
  (func (export "condition") (param $x i64) (result i32)
    (i64.eqz (i64.extend_i32_u (i64.lt_u (local.get $x) (i64.const 100))))))
