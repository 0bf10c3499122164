(module
  (import "env" "log" (func (param i32 f64)))
  (import "" "table" (table 2 funcref))
  (memory (export "memory") i64 0 16)
  (global (export "count") (mut i64) (i64.const 0))
  (tag (export "error") (param i32))
  (func (export "one") (result i32) i32.const 1))
