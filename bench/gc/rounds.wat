;; 100 fibers take turns, n in all. Each suspends in a function that it calls through a table.
(module
  (type $f (func)) (type $k (cont $f))
  (tag $yield)
  (table $pause (export "pause") 1 funcref) (elem (table $pause) (i32.const 0) func $yield)
  (table $queue 100 (ref null $k))
  (elem declare func $task)
  (func $yield (suspend $yield))
  (func $task (loop $more (call_indirect $pause (i32.const 0)) (br $more)))
  (func (export "run") (param $n i32) (result i32) (local $count i32) (local $i i32)
    (loop $spawn
      (table.set $queue (local.get $i) (cont.new $k (ref.func $task)))
      (br_if $spawn (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 100))))
    (loop $turn
      (local.set $i (i32.rem_u (local.get $count) (i32.const 100)))
      (table.set $queue (local.get $i)
        (block $h (result (ref $k)) (resume $k (on $yield $h) (table.get $queue (local.get $i))) (unreachable)))
      (br_if $turn (i32.lt_u (local.tee $count (i32.add (local.get $count) (i32.const 1))) (local.get $n))))
    (local.get $count)))
