;; What nothing needs goes, even round a loop, unless it can trap.
(module
  (memory 1)
  (func (export "unused") (param $p i32) (local $count i32)
    (drop (i32.popcnt (local.get $p)))
    (drop (i32.div_u (i32.const 1) (local.get $p)))
    (drop (i32.load (local.get $p)))
    (loop $again
      (local.set $count (i32.add (local.get $count) (i32.const 1)))
      (br_if $again (local.tee $p (i32.shr_u (local.get $p) (i32.const 1)))))))
