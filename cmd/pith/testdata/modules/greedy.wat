(module
  (type $Link (struct (field (ref null $Link))))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory 2)
  (func $starve (export "starve") (param $pages i32) (param $code i32)
    (drop (memory.grow (local.get $pages)))
    (if (i32.ge_s (local.get $code) (i32.const 0)) (then (call $exit (local.get $code))))
    unreachable)
  (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
  (func $list (export "list") (param $n i32) (local $head (ref null $Link))
    (loop
      (local.set $head (struct.new $Link (local.get $head)))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))
