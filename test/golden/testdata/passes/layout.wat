;; A path that ends in a trap goes out of line.
(module
  (import "env" "report" (func $report))
  (func (export "cold") (param $x i32) (result i32)
    (if (i32.lt_s (local.get $x) (i32.const 0)) (then (call $report) (unreachable)))
    (i32.add (local.get $x) (i32.const 1)))
  (func (export "rotated") (param $n i32) (result i32)
    (block $done
      (loop $again
        (br_if $done (i32.eqz (i32.rem_u (local.get $n) (i32.const 8))))
        (local.set $n (i32.add (local.get $n) (i32.const 3)))
        (br $again)))
    (local.get $n)))
