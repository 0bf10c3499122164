;; What lives across a call is in a saved register or a slot. What does not fit the registers of the
;; convention goes through the context.
(module
  (import "env" "work" (func $work))
  (import "env" "seven" (func $seven (param i32 i32 i32 i32 i32 i32 i32)))
  (table funcref (elem $work))
  (func (export "across") (param $n i32) (param $x f64) (result f64)
    (loop $again
      (call $work)
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $x))
  (func (export "many arguments") (param $x i32)
    (call $seven (local.get $x) (i32.const 1) (i32.const 2) (i32.const 3) (i32.const 4) (i32.const 5) (local.get $x)))
  (func (export "indirect") (param $i i32) (call_indirect (local.get $i))))
