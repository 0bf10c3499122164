;; A short copy or fill of known length is plain accesses, the farthest first.
(module
  (memory 1)
  (func (export "copy") (param $to i32) (param $from i32) (memory.copy (local.get $to) (local.get $from) (i32.const 24)))
  (func (export "fill") (param $to i32) (memory.fill (local.get $to) (i32.const 1) (i32.const 7)))
  (func (export "any length") (param $to i32) (param $from i32) (param $n i32)
    (memory.copy (local.get $to) (local.get $from) (local.get $n))))
