;; Fuel is paid in advance for the likely path, and other edges make up the difference.
(module
  (import "env" "host" (func $host))
  (memory 1)
  ;; One subtraction pays for a turn and checks it. Only the rare exit gets a refund.
  (func (export "search") (param $p i32) (result i32)
    (block $found
      (loop $next
        (br_if $found (i32.eqz (i32.load (local.get $p))))
        (local.set $p (i32.add (local.get $p) (i32.const 4)))
        (br $next)))
    (local.get $p))
  ;; The count is exact, and checked, before the host runs.
  (func (export "calls") (param $p i32)
    (i32.store (local.get $p) (i32.const 1))
    (call $host)
    (i32.store (local.get $p) (i32.const 2)))
  (func (export "fill") (param $p i32) (param $n i32)
    (memory.fill (local.get $p) (i32.const 0) (i32.const 8))
    (memory.fill (local.get $p) (i32.const 0) (local.get $n))))
