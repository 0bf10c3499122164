;; Accesses that share a native address, on a processor that adds only one thing to a base.
(module
  (import "host" "use" (func $use (param i32)))
  (memory 1)
  (func (export "shared_and_paired") (param $p i32) (result i32)
    (i32.store offset=12 (local.get $p) (i32.const 0))
    (i32.add (i32.load offset=4 (local.get $p)) (i32.load offset=8 (local.get $p))))
  (func (export "not_paired_if_one_can_trap") (param $p i32) (result i32)
    (i32.add (i32.load offset=4 (local.get $p)) (i32.load offset=8 (local.get $p))))
  (func (export "kept_across_calls") (param $p i32)
    (call $use (i32.load offset=4 (local.get $p)))
    (call $use (i32.load offset=8 (local.get $p)))
    (call $use (local.get $p)))
  (func (export "made_before_a_loop") (param $p i32) (param $hash i32) (result i32)
    (loop $next
      (local.set $hash (i32.mul (i32.xor (local.get $hash) (i32.load offset=4 (local.get $p))) (i32.const 16777619)))
      (br_if $next (local.tee $p (i32.load (local.get $p)))))
    (local.get $hash)))
