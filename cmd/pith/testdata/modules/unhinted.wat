;; hinted.wat, stripped of its hint.
(module
  (func $pick (export "pick") (param i32 i32) (result i32)
    (if (result i32) (local.get 0)
      (then (i32.div_u (i32.const 4660) (local.get 1)))
      (else (i32.div_u (i32.const 22136) (local.get 1))))))
