;; A few ranges are compared, and more go through a table.
(module
  (func (export "ranges") (param $x i32) (result i32)
    (block (block (br_table 0 0 0 1 1 0 (local.get $x))) (return (i32.const 10)))
    (i32.const 20))
  (func (export "table") (param $x i32) (result i32)
    (block (block (block (br_table 0 1 2 1 0 2 (local.get $x))) (return (i32.const 10))) (return (i32.const 20)))
    (i32.const 30)))
