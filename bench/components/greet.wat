;; greet(name) gives "Hello, NAME". As a toolchain's does, it takes its memory from realloc, and frees it in post-return.
(component
  (core module $main
    (memory (export "memory") 1)
    (global $next (mut i32) (i32.const 1024))
    (func $realloc (export "realloc") (param i32 i32 i32) (param $size i32) (result i32)
      (global.get $next)
      (global.set $next (i32.add (global.get $next) (local.get $size))))
    (func (export "greet") (param $name i32) (param $length i32) (result i32) (local $text i32)
      (local.set $text (call $realloc (i32.const 0) (i32.const 0) (i32.const 1) (i32.add (local.get $length) (i32.const 8))))
      (i64.store (local.get $text) (i64.const 0x202c6f6c6c6548))
      (memory.copy (i32.add (local.get $text) (i32.const 7)) (local.get $name) (local.get $length))
      (i32.store (i32.const 0) (local.get $text))
      (i32.store (i32.const 4) (i32.add (local.get $length) (i32.const 7)))
      (i32.const 0))
    (func (export "free") (param i32) (global.set $next (i32.const 1024))))
  (core instance $main (instantiate $main))
  (func (export "greet") (param "name" string) (result string)
    (canon lift (core func $main "greet") (memory (core memory $main "memory")) (realloc (core func $main "realloc")) (post-return (core func $main "free")))))
