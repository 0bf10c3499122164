;; The hint says that the if, at offset 3 of function 0, is not taken.
(module
  (@custom "metadata.code.branch_hint" "\01\00\01\03\01\00")
  (func $pick (export "pick") (param i32 i32) (result i32)
    (if (result i32) (local.get 0)
      (then (i32.div_u (i32.const 4660) (local.get 1)))
      (else (i32.div_u (i32.const 22136) (local.get 1))))))
