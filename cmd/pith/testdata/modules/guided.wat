;; sum(n, divisor) calls through a table n times, nearly always to $often, and divides by divisor in the last call.
(module
  (type $step (func (param i32 i32) (result i32)))
  (table funcref (elem $often $seldom))
  (func $often (type $step) (i32.div_u (local.get 0) (local.get 1)))
  (func $seldom (type $step) (i32.sub (local.get 0) (local.get 1)))
  (func $unused (export "unused") (param i32) (result i32) (i32.mul (local.get 0) (local.get 0)))
  (func $sum (export "sum") (param $n i32) (param $divisor i32) (result i32) (local $total i32)
    (loop $again
      (local.set $total (i32.add (local.get $total)
        (call_indirect (type $step)
          (local.get $n)
          (select (local.get $divisor) (i32.const 1) (i32.eq (local.get $n) (i32.const 1)))
          (i32.eqz (i32.and (local.get $n) (i32.const 1023))))))
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $total)))
