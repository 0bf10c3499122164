;; An access absorbs arithmetic, which wraps, only if it has no static offset, which does not.
(module
  (memory 1)
  (func (export "element") (param $p i32) (param $i i32) (result i32)
    (i32.load (i32.add (i32.add (local.get $p) (i32.shl (local.get $i) (i32.const 2))) (i32.const 16))))
  (func (export "with an offset") (param $p i32) (result i32)
    (i32.load offset=4 (i32.add (local.get $p) (i32.const 16))))
  (func (export "past the guard") (param $p i32) (result i32)
    (i32.load offset=0x80000000 (local.get $p))))
