;; An inlined instruction keeps its own offset and its call's. A constant table's element is inlined too.
(module
  (memory 1)
  (table funcref (elem $first))
  (func $first (param $p i32) (result i32) (i32.load (local.get $p)))
  (func (export "twice") (param $p i32) (result i32)
    (call_indirect (param i32) (result i32) (call $first (local.get $p)) (i32.const 0))))
