;; A command that says hello, and fails if it has an argument. It has a second component in it.
(component
  (import "wasi:io/error@0.2.3" (instance $errors (export "error" (type (sub resource)))))
  (alias export $errors "error" (type $error))
  (import "wasi:io/streams@0.2.3" (instance $streams
    (export "output-stream" (type $stream (sub resource)))
    (type $cases (variant (case "last-operation-failed" (own $error)) (case "closed")))
    (export "stream-error" (type $failure (eq $cases)))
    (export "[method]output-stream.blocking-write-and-flush"
      (func (param "self" (borrow $stream)) (param "contents" (list u8)) (result (result (error $failure)))))))
  (alias export $streams "output-stream" (type $stream))
  (import "wasi:cli/stdout@0.2.3" (instance $stdout (export "get-stdout" (func (result (own $stream))))))
  (import "wasi:cli/environment@0.2.3" (instance $environment (export "get-arguments" (func (result (list string))))))

  (component $checker
    (core module $library
      (func $check (export "check") (param $n i32) (result i32) (i32.div_u (i32.const 84) (local.get $n))))
    (core instance $library (instantiate $library))
    (func (export "check") (param "n" u32) (result u32) (canon lift (core func $library "check"))))
  (instance $checker (instantiate $checker))

  (core module $heap
    (memory (export "memory") 1)
    (data (i32.const 16) "hello\n")
    (global $next (mut i32) (i32.const 0))
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (global.set $next (i32.add (global.get $next) (i32.const 1024))) (global.get $next)))
  (core instance $heap (instantiate $heap))
  (alias core export $heap "memory" (core memory $memory))
  (core func $stdout (canon lower (func $stdout "get-stdout")))
  (core func $write (canon lower (func $streams "[method]output-stream.blocking-write-and-flush") (memory $memory)))
  (core func $arguments (canon lower (func $environment "get-arguments") (memory $memory) (realloc (core func $heap "realloc"))))
  (core func $check (canon lower (func $checker "check")))
  (core module $main
    (import "heap" "memory" (memory 1))
    (import "" "stdout" (func $stdout (result i32)))
    (import "" "write" (func $write (param i32 i32 i32 i32)))
    (import "" "arguments" (func $arguments (param i32)))
    (import "" "check" (func $check (param i32) (result i32)))
    (func $run (export "run") (result i32)
      (call $write (call $stdout) (i32.const 16) (i32.const 6) (i32.const 0))
      (call $arguments (i32.const 0))
      (i32.gt_u (i32.load (i32.const 4)) (i32.const 1)))
    (func $add (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
    (func $crash (export "crash") (result i32) (call $check (i32.const 0))))
  (core instance $main (instantiate $main (with "heap" (instance $heap)) (with "" (instance
    (export "stdout" (func $stdout)) (export "write" (func $write)) (export "arguments" (func $arguments)) (export "check" (func $check))))))

  (func $run (result (result)) (canon lift (core func $main "run")))
  (instance (export "wasi:cli/run@0.2.3") (export "run" (func $run)))
  (func $add (param "a" s32) (param "b" s32) (result s32) (canon lift (core func $main "add")))
  (instance (export "example:parts/maths") (export "add" (func $add)))
  (func (export "crash") (result u32) (canon lift (core func $main "crash"))))
