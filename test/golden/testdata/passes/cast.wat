;; A cast tests for null and for an i31 only if its operand's declared type allows them.
(module
  (type $top (sub (struct)))
  (type $box (sub final $top (struct (field i32))))
  (func (export "any") (param anyref) (result i32)
    (struct.get $box 0 (ref.cast (ref $box) (local.get 0))))
  (func (export "nullable") (param (ref null $top)) (result i32)
    (struct.get $box 0 (ref.cast (ref $box) (local.get 0))))
  (func (export "object") (param (ref $top)) (result i32)
    (struct.get $box 0 (ref.cast (ref $box) (local.get 0)))))
