;; Blocks that only jump are skipped, and a choice between equal edges is none.
(module
  (func (export "empty blocks") (param $x i32) (result i32)
    (block (block (br_if 0 (local.get $x)) (br 1)))
    (block (block (br_table 0 1 (local.get $x))))
    (local.get $x)))
