(module
  (type $tree (struct (field $key i32) (field $left (ref null $tree)) (field $right (ref null $tree)) (field $value i32)))
  (type $list (struct (field $key i32) (field $next (ref null $list))))
  ;; The children are asked for once at each level, and not where the value is read.
  (func (export "tree") (param $n (ref null $tree)) (param $k i32) (result i32)
    (loop
      (if (i32.eq (local.get $k) (struct.get $tree $key (local.get $n)))
        (then (return (struct.get $tree $value (local.get $n)))))
      (local.set $n (if (result (ref null $tree)) (i32.lt_s (local.get $k) (struct.get $tree $key (local.get $n)))
        (then (struct.get $tree $left (local.get $n)))
        (else (struct.get $tree $right (local.get $n)))))
      (br 0))
    (unreachable))
  (func (export "list") (param $n (ref null $list)) (param $k i32) (result (ref null $list))
    (loop
      (if (i32.ne (local.get $k) (struct.get $list $key (local.get $n)))
        (then (local.set $n (struct.get $list $next (local.get $n))) (br 1))))
    (local.get $n)))
