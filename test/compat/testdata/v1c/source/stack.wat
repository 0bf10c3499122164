;; A stack of 8 KiB in linear memory lies above a variable that starts out as zero, and crash runs into that.
(module
  (memory 1)
  (global $__stack_pointer (mut i32) (i32.const 12288))
  (data (i32.const 1024) "\2a")
  (func $check (export "check") (result i32) (i32.add (i32.load (i32.const 1024)) (i32.load (i32.const 4092))))
  (func $descend (export "crash")
    (global.set $__stack_pointer (i32.sub (global.get $__stack_pointer) (i32.const 1040)))
    (i32.store offset=124 (global.get $__stack_pointer) (i32.const 1))
    (if (i32.load (i32.const 4092)) (then unreachable))
    (call $descend)))
