;; Each export prints a line and then waits for a signal: in its own code, or for input.
(module
  (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  ;; At 0 is an iovec for the newline at 8.
  (data (i32.const 0) "\08\00\00\00\01\00\00\00\n")
  (func $print (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16))))
  (func $spin (export "spin") (call $print) (loop (br 0)))
  (func $read (export "read") (call $print)
    (drop (call $fd_read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 16)))))
