;; Keeps a graph of 2^size nodes with random edges, and replaces each node six times on average. A step
;; also redirects an old node's edge to the new one, and follows some edges. graph.ml is the same.
(module
  (type $list (struct (field $head i32) (field $tail (ref null $list))))
  (type $node (struct
    (field $a (mut (ref null $node))) (field $b (mut (ref null $node))) (field $items (mut (ref null $list)))))
  (type $nodes (array (mut (ref null $node))))

  (global $seed (mut i64) (i64.const 1))
  (global $nodes (mut (ref null $nodes)) (ref.null $nodes))

  (func $pick (result i32)
    (global.set $seed (i64.add (i64.mul (global.get $seed) (i64.const 25214903917)) (i64.const 11)))
    (i32.and
      (i32.wrap_i64 (i64.shr_u (global.get $seed) (i64.const 20)))
      (i32.sub (array.len (global.get $nodes)) (i32.const 1))))

  (func $any (result (ref null $node))
    (array.get $nodes (global.get $nodes) (call $pick)))

  (func $items (param $n i32) (param $value i32) (result (ref null $list))
    (if (result (ref null $list)) (i32.eqz (local.get $n))
      (then (ref.null $list))
      (else
        (struct.new $list
          (i32.add (local.get $value) (local.get $n))
          (call $items (i32.sub (local.get $n) (i32.const 1)) (local.get $value))))))

  (func $total (param $list (ref null $list)) (result i64)
    (local $sum i64)
    (block $end
      (loop $each
        (br_if $end (ref.is_null (local.get $list)))
        (local.set $sum (i64.add (local.get $sum) (i64.extend_i32_u (struct.get $list $head (local.get $list)))))
        (local.set $list (struct.get $list $tail (local.get $list)))
        (br $each)))
    (local.get $sum))

  (func $create (param $value i32) (result (ref $node))
    (struct.new $node (call $any) (call $any) (call $items (i32.const 4) (local.get $value))))

  (func $step (param $value i32) (result i64)
    (local $at i32) (local $old (ref null $node)) (local $new (ref $node)) (local $next (ref null $node))
    (local.set $at (call $pick))
    (local.set $old (array.get $nodes (global.get $nodes) (local.get $at)))
    (local.set $new (call $create (local.get $value)))
    (array.set $nodes (global.get $nodes) (local.get $at) (local.get $new))
    (struct.set $node $a (call $any) (local.get $new))
    (local.set $next (struct.get $node $a (local.get $old)))
    ;; Edges to a replaced node remain, but it keeps nothing alive.
    (struct.set $node $a (local.get $old) (ref.null $node))
    (struct.set $node $b (local.get $old) (ref.null $node))
    (struct.set $node $items (local.get $old) (ref.null $list))
    (if (result i64) (ref.is_null (local.get $next))
      (then (i64.const 0))
      (else (call $total (struct.get $node $items (local.get $next))))))

  (func $run (export "run") (param $size i32) (result i64)
    (local $n i32) (local $i i32) (local $sum i64)
    (local.set $n (i32.shl (i32.const 1) (local.get $size)))
    (global.set $nodes (array.new_default $nodes (local.get $n)))
    (loop $fill
      (array.set $nodes (global.get $nodes) (local.get $i) (call $create (local.get $i)))
      (br_if $fill (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (local.get $n))))
    (local.set $i (i32.mul (local.get $n) (i32.const 6)))
    (loop $steps
      (local.set $sum (i64.add (local.get $sum) (call $step (local.get $i))))
      (br_if $steps (local.tee $i (i32.sub (local.get $i) (i32.const 1)))))
    (local.get $sum)))
