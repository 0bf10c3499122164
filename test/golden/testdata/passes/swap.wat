;; Shifts and masks that reverse a number's bytes become one instruction. A near miss does not.
(module
  (func (export "shifts") (param $x i32) (result i32)
    (i32.or
      (i32.or (i32.shl (local.get $x) (i32.const 24)) (i32.shl (i32.and (local.get $x) (i32.const 0xff00)) (i32.const 8)))
      (i32.or (i32.and (i32.shr_u (local.get $x) (i32.const 8)) (i32.const 0xff00)) (i32.shr_u (local.get $x) (i32.const 24)))))
  (func (export "rotations") (param $x i32) (result i32)
    (i32.or
      (i32.rotr (i32.and (local.get $x) (i32.const 0x00ff00ff)) (i32.const 8))
      (i32.and (i32.rotl (local.get $x) (i32.const 8)) (i32.const 0x00ff00ff))))
  (func (export "wide") (param $x i64) (result i64)
    (i64.or
      (i64.or
        (i64.or (i64.shl (local.get $x) (i64.const 56)) (i64.shl (i64.and (local.get $x) (i64.const 0xff00)) (i64.const 40)))
        (i64.or (i64.shl (i64.and (local.get $x) (i64.const 0xff0000)) (i64.const 24))
          (i64.shl (i64.and (local.get $x) (i64.const 0xff000000)) (i64.const 8))))
      (i64.or
        (i64.or (i64.and (i64.shr_u (local.get $x) (i64.const 8)) (i64.const 0xff000000))
          (i64.and (i64.shr_u (local.get $x) (i64.const 24)) (i64.const 0xff0000)))
        (i64.or (i64.and (i64.shr_u (local.get $x) (i64.const 40)) (i64.const 0xff00)) (i64.shr_u (local.get $x) (i64.const 56))))))
  (func (export "one bit short") (param $x i32) (result i32)
    (i32.or
      (i32.rotr (i32.and (local.get $x) (i32.const 0x00ff007f)) (i32.const 8))
      (i32.and (i32.rotl (local.get $x) (i32.const 8)) (i32.const 0x00ff00ff))))
  (func (export "two sources") (param $x i32) (param $y i32) (result i32)
    (i32.or
      (i32.rotr (i32.and (local.get $x) (i32.const 0x00ff00ff)) (i32.const 8))
      (i32.and (i32.rotl (local.get $y) (i32.const 8)) (i32.const 0x00ff00ff))))
  (func (export "exclusive ors") (param $x i32) (result i32)
    (i32.xor
      (i32.shr_u (i32.and (i32.xor (i32.rotl (local.get $x) (i32.const 16)) (local.get $x)) (i32.const 0xff00ff00)) (i32.const 8))
      (i32.rotr (local.get $x) (i32.const 8))))
  (func (export "two bytes") (param $x i32) (result i32)
    (i32.extend16_s
      (i32.or (i32.shl (local.get $x) (i32.const 8)) (i32.shr_u (i32.and (local.get $x) (i32.const 0xff00)) (i32.const 8))))))
