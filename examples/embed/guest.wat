;; The guest of main.go. To assemble it again, from the top of the repository:
;;
;;   go -C test run ./cmd/wat2wasm < examples/embed/guest.wat > examples/embed/guest.wasm
(module
  (import "host" "print" (func $print (param $text i32) (param $length i32)))
  (memory (export "memory") 1)
  (data (i32.const 16) "Hello from WebAssembly!")

  (func $greet (export "greet")
    (call $print (i32.const 16) (i32.const 23)))

  (func $fib (export "fib") (param $n i32) (result i64)
    (if (result i64) (i32.lt_u (local.get $n) (i32.const 2))
      (then (i64.extend_i32_u (local.get $n)))
      (else
        (i64.add
          (call $fib (i32.sub (local.get $n) (i32.const 1)))
          (call $fib (i32.sub (local.get $n) (i32.const 2)))))))

  (func $divide (param $a i32) (param $b i32) (result i32)
    (i32.div_s (local.get $a) (local.get $b)))

  (func $average (export "average") (param $sum i32) (param $count i32) (result i32)
    (call $divide (local.get $sum) (local.get $count)))

  (func $spin (export "spin")
    (loop $again (br $again))))
