;; A load gets what was stored, past only those stores that cannot overlap it.
(module
  (memory 1)
  (func (export "neighbour") (param $p i32) (param $x i32) (result i32)
    (i32.store (local.get $p) (local.get $x))
    (i32.store offset=4 (local.get $p) (i32.const 7))
    (i32.load (local.get $p)))
  (func (export "overlap") (param $p i32) (param $x i32) (result i32)
    (i32.store (local.get $p) (local.get $x))
    (i32.store offset=3 (local.get $p) (i32.const 7))
    (i32.load (local.get $p)))
  (func (export "part") (param $p i32) (param $x i64) (result i32)
    (i64.store (local.get $p) (local.get $x))
    (i32.load8_u offset=5 (local.get $p))))
