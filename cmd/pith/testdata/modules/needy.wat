(module
  (import "env" "log" (func (param i32)))
  (import "env" "\1b[2Jclear" (global i64))
  (func (export "_start")))
