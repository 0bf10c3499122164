;; Setting a local and branching to a switch on it is a jump.
(module
  (memory 1)
  (func (export "goto") (param $p i32) (param $pc i32)
    (loop $top
      (block $done
        (block $second
          (block $first (br_table $first $second $done (local.get $pc)))
          (i32.store (local.get $p) (i32.const 1))
          (local.set $pc (i32.const 2))
          (br $top))
        (i32.store offset=4 (local.get $p) (i32.const 2))
        (local.set $pc (i32.const 0))
        (br $top)))))
