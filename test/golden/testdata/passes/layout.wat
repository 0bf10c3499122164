;; A path that ends in a trap goes out of line.
(module
  (import "env" "report" (func $report))
  (func (export "cold") (param $x i32) (result i32)
    (if (i32.lt_s (local.get $x) (i32.const 0)) (then (call $report) (unreachable)))
    (i32.add (local.get $x) (i32.const 1))))
