(module
  ;; A million calls between two functions, one of which has arguments on the stack.
  (type $few (func (param i32 i32) (result i32)))
  (table (export "table") funcref (elem $few))
  (func $few (type $few)
    (if (i32.eqz (local.get 0)) (then (return (i32.div_u (i32.const 84) (local.get 1)))))
    (return_call $many (i32.const 1) (i32.const 2) (i32.const 3) (i32.const 4) (i32.const 5) (i32.const 6)
      (i32.const 7) (i32.const 8) (local.get 0) (local.get 1)))
  (func $many (export "many") (param i32 i32 i32 i32 i32 i32 i32 i32 i32 i32) (result i32)
    (return_call_indirect (type $few) (i32.sub (local.get 8) (local.get 0)) (local.get 9) (i32.const 0)))
  (func (export "check") (result i32) (return_call $few (i32.const 1000000) (i32.const 2)))
  (func $crash (export "crash") (result i32) (i32.add (call $few (i32.const 3) (i32.const 0)) (i32.const 1)))
)
