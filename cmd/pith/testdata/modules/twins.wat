;; Two core modules that have the same function.
(component
  (core module $first (func $divide (export "f") (param i32 i32) (result i32) (i32.div_u (local.get 0) (local.get 1))))
  (core module $second (func $divide (export "f") (param i32 i32) (result i32) (i32.div_u (local.get 0) (local.get 1))))
  (core instance $first (instantiate $first))
  (core instance $second (instantiate $second))
  (func (export "first") (param "a" u32) (param "b" u32) (result u32) (canon lift (core func $first "f")))
  (func (export "second") (param "a" u32) (param "b" u32) (result u32) (canon lift (core func $second "f"))))
