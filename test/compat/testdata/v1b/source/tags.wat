(module
  (tag $first)
  (tag $unexported (param i32))
  (func (export "check") (result i32)
    (block $caught (result i32) (try_table (catch $unexported $caught) (throw $unexported (i32.const 42))) unreachable))
  (func $crash (export "crash") (throw $unexported (i32.const 42)))
)
