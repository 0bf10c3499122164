;; n fibers in turn start, suspend once and end.
(module
  (type $f (func)) (type $k (cont $f))
  (tag $yield)
  (global $count (mut i32) (i32.const 0))
  (elem declare func $task)
  (func $task (suspend $yield) (global.set $count (i32.add (global.get $count) (i32.const 1))))
  (func (export "run") (param $n i32) (result i32)
    (loop $more
      (resume $k (block $h (result (ref $k)) (resume $k (on $yield $h) (cont.new $k (ref.func $task))) (unreachable)))
      (br_if $more (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (global.get $count)))
