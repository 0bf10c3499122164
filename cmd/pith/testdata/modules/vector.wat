(module $vector
  (func (export "lane") (result i32)
    (i32x4.extract_lane 1 (v128.const i32x4 6 7 8 9))))
