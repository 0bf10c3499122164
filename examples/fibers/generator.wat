;; A generator: $walk visits the leaves of a binary tree by plain recursion, and $sum pulls them
;; out one at a time.
(module
  (type $task (func))
  (type $k (cont $task))
  (type $start (func (param i32)))
  (type $start_k (cont $start))
  (tag $yield (param i64))
  (elem declare func $walk)

  (func $walk (param $depth i32)
    (if (local.get $depth)
      (then
        (call $walk (i32.sub (local.get $depth) (i32.const 1)))
        (call $walk (i32.sub (local.get $depth) (i32.const 1))))
      (else (suspend $yield (i64.const 1)))))

  ;; Returns the number of leaves, which is 2 to the power of $depth.
  (func $sum (export "sum") (param $depth i32) (result i64)
    (local $rest (ref $k))
    (local $total i64)
    (local.set $rest (cont.bind $start_k $k (local.get $depth) (cont.new $start_k (ref.func $walk))))
    (loop $next
      (block $yielded (result i64 (ref $k))
        (resume $k (on $yield $yielded) (local.get $rest))
        (return (local.get $total)))
      (local.set $rest)
      (local.set $total (i64.add (local.get $total)))
      (br $next))
    (unreachable)))
