(module
  (type $Link (struct (field (ref null $Link))))
  (memory 2)
  (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
  (func $list (export "list") (param $n i32) (local $head (ref null $Link))
    (loop
      (local.set $head (struct.new $Link (local.get $head)))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))
