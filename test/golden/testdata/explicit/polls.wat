;; A loop polls at its head, and a function that calls another at its entry.
(module
  (func (export "leaf") (param i32) (result i32)
    (i32.add (local.get 0) (i32.const 1)))

  (func (export "loop") (param $n i32) (result i32) (local $sum i32)
    (loop $again
      (local.set $sum (i32.add (local.get $sum) (local.get $n)))
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum))

  (func $recurse (export "recurse") (param $n i32) (result i32)
    (i32.add (call $recurse (local.get $n)) (i32.const 1))))
