(module
  (import "env" "log" (func $log (param i32) (result f64)))
  (import "wasi_snapshot_preview1" "no_such_call" (func))
  (import "wasi_snapshot_preview1" "sched_yield" (func $yield (result i32)))
  (func (export "without") (result i32) (call $yield))
  (func $caller (export "_start") (drop (call $log (i32.const 1)))))
