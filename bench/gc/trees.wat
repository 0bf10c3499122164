;; Builds and counts complete binary trees of many depths, beside one that lasts. trees.ml is the same.
(module
  (type $tree (struct (field $left (ref null $tree)) (field $right (ref null $tree))))

  (func $make (param $depth i32) (result (ref $tree))
    (if (result (ref $tree)) (i32.eqz (local.get $depth))
      (then (struct.new $tree (ref.null $tree) (ref.null $tree)))
      (else
        (struct.new $tree
          (call $make (i32.sub (local.get $depth) (i32.const 1)))
          (call $make (i32.sub (local.get $depth) (i32.const 1)))))))

  (func $count (param $tree (ref null $tree)) (result i64)
    (if (result i64) (ref.is_null (local.get $tree))
      (then (i64.const 0))
      (else
        (i64.add
          (i64.add (i64.const 1) (call $count (struct.get $tree $left (local.get $tree))))
          (call $count (struct.get $tree $right (local.get $tree)))))))

  (func $run (export "run") (param $size i32) (result i64)
    (local $sum i64) (local $lasting (ref $tree)) (local $depth i32) (local $trees i32)
    (local.set $sum (call $count (call $make (i32.add (local.get $size) (i32.const 1)))))
    (local.set $lasting (call $make (local.get $size)))
    (local.set $depth (i32.const 4))
    (loop $depths
      (local.set $trees (i32.shl (i32.const 16) (i32.sub (local.get $size) (local.get $depth))))
      (loop $each
        (local.set $sum (i64.add (local.get $sum) (call $count (call $make (local.get $depth)))))
        (br_if $each (local.tee $trees (i32.sub (local.get $trees) (i32.const 1)))))
      (local.set $depth (i32.add (local.get $depth) (i32.const 2)))
      (br_if $depths (i32.le_u (local.get $depth) (local.get $size))))
    (i64.add (local.get $sum) (call $count (local.get $lasting)))))
