;; Writes two lines to standard error, and then traps, or exits if it is given a code that is not negative.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory (export "memory") 1)
  ;; At 0 is an iovec for the text at 16.
  (data (i32.const 0) "\10\00\00\00\22\00\00\00")
  (data (i32.const 16) "starting\nAssertion failed: x == 1\n")
  (func $fail (export "fail") (param $code i32)
    (drop (call $write (i32.const 2) (i32.const 0) (i32.const 1) (i32.const 8)))
    (if (i32.ge_s (local.get $code) (i32.const 0)) (then (call $exit (local.get $code))))
    unreachable))
