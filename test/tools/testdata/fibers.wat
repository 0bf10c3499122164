;; $inner runs on a fiber within $outer's. Both are suspended to $main, and resumed by $second.
(module
  (type $f (func)) (type $k (cont $f))
  (tag $yield)
  (elem declare func $inner $outer)
  (func $leaf (suspend $yield) (unreachable))
  (func $inner (call $leaf))
  (func $outer (resume $k (cont.new $k (ref.func $inner))))
  (func $second (param (ref $k)) (resume $k (local.get 0)))
  (func $main (export "main")
    (call $second (block $h (result (ref $k)) (resume $k (on $yield $h) (cont.new $k (ref.func $outer))) (return)))))
