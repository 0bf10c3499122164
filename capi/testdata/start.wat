(module
  (import "host" "visit" (func $visit (param i32 i32) (result i32)))
  (memory 1)
  (data (i32.const 16) "hello")
  (func $start
    (if (call $visit (i32.const 16) (i32.const 5)) (then (loop $again (br $again)))))
  (start $start))
