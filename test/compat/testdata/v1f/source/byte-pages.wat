(module
  (memory 10 100 (pagesize 1))
  (data (i32.const 9) "\0c")
  (func (export "check") (result i32)
    (i32.store8 (memory.grow (i32.const 20)) (i32.const 0))
    (i32.add (memory.size) (i32.load16_u (i32.const 9))))
  (func $crash (export "crash") (drop (i32.load (i32.const 7)))))
