(module
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\08\00\00\00\02\00\00\0042")
  (func $want (param i32 i32) (if (i32.ne (local.get 0) (local.get 1)) (then unreachable)))
  ;; It prints its own result.
  (func (export "check")
    (call $want (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)) (i32.const 0))
    (call $want (i32.load (i32.const 16)) (i32.const 2)))
  (func $crash (export "crash")
    (call $want (call $fd_write (i32.const 99) (i32.const 0) (i32.const 1) (i32.const 16)) (i32.const 0)))
)
