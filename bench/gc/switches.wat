;; One fiber suspends n times, and its handler resumes it each time.
(module
  (type $f (func)) (type $k (cont $f))
  (tag $yield)
  (global $left (mut i32) (i32.const 0))
  (elem declare func $task)
  (func $task (local $i i32)
    (local.set $i (global.get $left))
    (loop $more
      (suspend $yield)
      (br_if $more (local.tee $i (i32.sub (local.get $i) (i32.const 1))))))
  (func (export "run") (param $n i32) (result i32) (local $count i32) (local $k (ref $k))
    (global.set $left (local.get $n))
    (local.set $k (cont.new $k (ref.func $task)))
    (loop $next
      (local.set $k (block $h (result (ref $k)) (resume $k (on $yield $h) (local.get $k)) (return (local.get $count))))
      (local.set $count (i32.add (local.get $count) (i32.const 1)))
      (br $next))
    (unreachable)))
