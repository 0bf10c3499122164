;; A function that can be resumed tests for a fresh call first, and keeps its switch out of the way.
(module
  (import "env" "yield" (func $yield (result i32)))
  (func (export "resumable") (param $pc i32) (result i32)
    (block $second
      (block $first
        (block $fresh (br_table $fresh $first $second (local.get $pc)))
        (drop (call $yield)))
      (drop (call $yield)))
    (call $yield)))
