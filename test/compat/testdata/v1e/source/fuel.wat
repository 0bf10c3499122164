(module
  (memory 1)
  (func $check (export "check") (result i32) (local $i i32)
    (loop $again
      (memory.fill (i32.const 0) (local.get $i) (i32.const 100))
      (br_if $again (i32.le_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 42))))
    (memory.copy (i32.const 200) (i32.const 90) (local.get $i))
    (i32.load8_u (i32.const 209)))
  (func $crash (export "crash") (drop (i32.load (i32.sub (i32.const 0) (call $check)))))
  (func $starve (export "trap out of fuel") (loop (br 0))))
