;; Prints a line, greets the first connection to descriptor 4, and ends.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "sock_accept" (func $accept (param i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  ;; At 0 is an iovec for the text at 8.
  (data (i32.const 0) "\08\00\00\00\06\00\00\00hello\n")
  (func $greet (param $fd i32) (drop (call $write (local.get $fd) (i32.const 0) (i32.const 1) (i32.const 16))))
  (func (export "_start")
    (call $greet (i32.const 1))
    (if (call $accept (i32.const 4) (i32.const 0) (i32.const 20)) (then unreachable))
    (call $greet (i32.load (i32.const 20)))))
