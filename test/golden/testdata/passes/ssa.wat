;; Only a local that a loop changes and reads again becomes a parameter.
(module
  (func (export "sum") (param $n i32) (param $step i32) (result i32) (local $sum i32) (local $next i32)
    (loop $again
      (local.set $next (i32.add (local.get $sum) (local.get $step)))
      (local.set $sum (i32.xor (local.get $next) (local.get $n)))
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum)))
