;; An address is guarded once, and checked again only by an access that reaches further.
(module
  (memory 1)
  (func (export "fields") (param $p i32) (result i32)
    (i32.add (i32.load offset=4 (local.get $p)) (i32.load (local.get $p)))
    (i32.add (i32.load offset=8 (local.get $p)))
    (i32.add (i32.load (i32.add (local.get $p) (i32.const 2)))))

  ;; A byte cannot take the address past the least memory.
  (func (export "table") (param $p i32) (result i32)
    (i32.load offset=1024 (i32.shl (i32.load8_u (local.get $p)) (i32.const 2))))

  ;; An offset that is greater than the slack is added before the guard.
  (func (export "far") (param $p i32) (result i32)
    (i32.add (i32.load offset=100004 (local.get $p)) (i32.load offset=100008 (local.get $p))))

  ;; Neither arm's check covers what follows them.
  (func (export "arms") (param $p i32) (param $c i32) (result i32)
    (if (local.get $c) (then (i32.store (local.get $p) (local.get $c))))
    (i32.load (local.get $p)))

  (func (export "divide") (param i32 i32) (result i32)
    (i32.div_s (local.get 0) (local.get 1))))
