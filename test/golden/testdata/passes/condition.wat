;; A test whose outcome a dominating branch or trap has settled goes away.
(module
  (type $box (struct (field i32)))
  (func (export "again") (param $x i32) (result i32)
    (if (result i32) (local.get $x)
      (then (select (i32.const 1) (i32.const 2) (i32.eqz (local.get $x))))
      (else (i32.const 3))))
  (func (export "null") (param $r (ref null $box)) (result i32)
    (if (ref.is_null (local.get $r)) (then (return (i32.const 0))))
    (struct.get $box 0 (ref.as_non_null (local.get $r))))
  (func (export "joined") (param $x i32) (param $y i32) (result i32)
    (if (local.get $x) (then (local.set $y (i32.div_u (local.get $y) (local.get $x)))))
    (select (local.get $y) (i32.const 2) (local.get $x))))
