;; Wide arithmetic, and a carry as compilers write it without that.
(module
  (func (export "add") (param i64 i64 i64 i64) (result i64 i64) (i64.add128 (local.get 0) (local.get 1) (local.get 2) (local.get 3)))
  (func (export "add two words") (param i64 i64) (result i64 i64) (i64.add128 (local.get 0) (i64.const 0) (local.get 1) (i64.const 0)))
  (func (export "add a word") (param i64 i64 i64) (result i64 i64) (i64.add128 (local.get 0) (local.get 1) (local.get 2) (i64.const 0)))
  (func (export "subtract") (param i64 i64 i64 i64) (result i64 i64) (i64.sub128 (local.get 0) (local.get 1) (local.get 2) (local.get 3)))
  (func (export "multiply") (param i64 i64) (result i64 i64) (i64.mul_wide_u (local.get 0) (local.get 1)))
  (func (export "only the lower half") (param i64 i64) (result i64) (drop (i64.mul_wide_s (local.get 0) (local.get 1))))
  (func (export "a plain carry") (param i64 i64 i64 i64) (result i64)
    (i64.add (i64.add (local.get 0) (local.get 1)) (i64.extend_i32_u (i64.lt_u (local.get 2) (local.get 3))))))
