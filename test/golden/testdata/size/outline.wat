;; Cold code that repeats is outlined, up to and with its call. The same code in a loop is not.
(module
  (import "env" "fail" (func $fail (param i32 i32 i32)))
  (func (export "first") (param i32)
    (if (local.get 0) (then (call $fail (i32.const 1000) (i32.const 2000) (i32.const 3000)) (unreachable))))
  (func (export "second") (param i32 i32)
    (if (local.get 1) (then (call $fail (i32.const 1000) (i32.const 2000) (i32.const 3000)) (unreachable))))
  (func (export "hot") (param i32)
    (loop
      (call $fail (i32.const 1000) (i32.const 2000) (i32.const 3000))
      (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))))
