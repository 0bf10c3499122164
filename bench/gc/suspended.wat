;; n fibers are all suspended at once, and then each runs to its end.
(module
  (type $f (func)) (type $k (cont $f))
  (tag $yield)
  (table $waiting 0 (ref null $k))
  (global $count (mut i32) (i32.const 0))
  (elem declare func $task)
  (func $task (suspend $yield) (global.set $count (i32.add (global.get $count) (i32.const 1))))
  (func (export "run") (param $n i32) (result i32) (local $i i32)
    (drop (table.grow $waiting (ref.null $k) (local.get $n)))
    (loop $start
      (table.set $waiting (local.get $i)
        (block $h (result (ref $k)) (resume $k (on $yield $h) (cont.new $k (ref.func $task))) (unreachable)))
      (br_if $start (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (local.get $n))))
    (loop $finish
      (resume $k (table.get $waiting (local.tee $i (i32.sub (local.get $i) (i32.const 1)))))
      (br_if $finish (local.get $i)))
    (global.get $count)))
