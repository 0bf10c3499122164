;; A value is reused along a straight path, but not across a call.
(module
  (import "env" "work" (func $work))
  (memory 1)
  (func (export "repeated load") (param $p i32) (result i32)
    (i32.mul (i32.load (local.get $p)) (i32.load (local.get $p)))
    (call $work)
    (i32.add (i32.load (local.get $p)))))
