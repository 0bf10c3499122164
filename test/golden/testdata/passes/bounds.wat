;; An access within the reach of an earlier one, or of the least memory, cannot trap.
(module
  (memory 1)
  (func (export "fields") (param $p i32) (result i32)
    (i32.add (i32.load offset=8 (local.get $p)) (i32.load (local.get $p)))
    (i32.add (i32.load offset=9 (local.get $p)))
    (i32.add (i32.load (i32.const 65532)))
    (i32.add (i32.load (i32.const 65533)))))
