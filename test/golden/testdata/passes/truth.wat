(module
  (import "host" "f" (func $f))
  ;; No path keeps the truth of "0 < x && x < y" in a register.
  (func (export "and") (param $x i32) (param $y i32)
    (if (if (result i32) (i32.gt_s (local.get $x) (i32.const 0))
          (then (i32.lt_s (local.get $x) (local.get $y)))
          (else (i32.const 0)))
      (then (call $f))))
  (func (export "neither") (param $x i32)
    (if (i32.eqz (block (result i32)
          (drop (br_if 0 (i32.const 1) (i32.eq (local.get $x) (i32.const 67))))
          (drop (br_if 0 (i32.const 1) (i32.eq (local.get $x) (i32.const 77))))
          (i32.const 0)))
      (then (unreachable))))
  ;; A loop keeps its one entry.
  (func (export "loop") (param $n i32) (local $done i32)
    (local.set $done (i32.const 0))
    (block (loop
      (br_if 1 (local.get $done))
      (call $f)
      (local.set $done (i32.eqz (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
      (br 0)))))
