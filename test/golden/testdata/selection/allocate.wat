(module
  (type $box (struct (field i32)))
  (type $pair (struct (field (ref $box)) (field (ref $box))))
  (func $box (param i32) (result (ref $box))
    (struct.new $box (i32.add (i32.mul (local.get 0) (local.get 0)) (i32.xor (local.get 0) (i32.const 100000)))))
  ;; A short function gets its constructors inlined, and the three structs share one check.
  (func (export "pair") (param i32 i32) (result (ref $pair))
    (struct.new $pair (call $box (local.get 0)) (call $box (local.get 1)))))
