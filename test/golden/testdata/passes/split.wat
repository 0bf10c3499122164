;; Branches on two comparisons at once.
(module
  (import "host" "f" (func $f))
  (func (export "either") (param $a i32) (param $b i32)
    (if (i32.or (i32.eqz (local.get $a)) (i32.eq (local.get $b) (i32.const 7))) (then (call $f))))
  (func (export "three") (param $a i32) (param $b i32) (param $c i32)
    (if (i32.and (i32.and (i32.lt_s (local.get $a) (local.get $b)) (i32.lt_s (local.get $b) (local.get $c))) (i32.ne (local.get $c) (i32.const 9)))
      (then (call $f))))
  (func (export "bits_stay") (param $a i32) (param $b i32)
    (if (i32.and (local.get $a) (i32.eq (local.get $b) (i32.const 7))) (then (call $f)))))
