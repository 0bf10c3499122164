;; The imports of "wasm:js-string". A program calls them for each code unit, so they are kept out of Go.
(module
  (type $units (array (mut i16)))
  ;; Its group makes a string another type than the program's own arrays.
  (rec (type $string (array (mut i16))) (type (struct)))

  ;; Go gets the type from this.
  (global (export "empty") (ref $string) (array.new_fixed $string 0))

  (func $cast (param externref) (result (ref $string))
    (ref.cast (ref $string) (any.convert_extern (local.get 0))))

  (func (export "test") (param externref) (result i32)
    (ref.test (ref $string) (any.convert_extern (local.get 0))))

  (func (export "length") (param externref) (result i32)
    (array.len (call $cast (local.get 0))))

  (func (export "charCodeAt") (param externref i32) (result i32)
    (array.get_u $string (call $cast (local.get 0)) (local.get 1)))

  (func $min (param i32 i32) (result i32)
    (select (local.get 0) (local.get 1) (i32.lt_u (local.get 0) (local.get 1))))

  (func $sign (param i32) (result i32)
    (i32.sub (i32.gt_s (local.get 0) (i32.const 0)) (i32.lt_s (local.get 0) (i32.const 0))))

  (func $compare (export "compare") (param externref externref) (result i32)
    (local $a (ref $string)) (local $b (ref $string)) (local $end i32) (local $i i32) (local $difference i32)
    (local.set $a (call $cast (local.get 0)))
    (local.set $b (call $cast (local.get 1)))
    (local.set $end (call $min (array.len (local.get $a)) (array.len (local.get $b))))
    (loop $next
      (if (i32.eq (local.get $i) (local.get $end))
        (then (return (call $sign (i32.sub (array.len (local.get $a)) (array.len (local.get $b)))))))
      (local.set $difference (i32.sub (array.get_u $string (local.get $a) (local.get $i)) (array.get_u $string (local.get $b) (local.get $i))))
      (local.set $i (i32.add (local.get $i) (i32.const 1)))
      (br_if $next (i32.eqz (local.get $difference))))
    (call $sign (local.get $difference)))

  (func (export "equals") (param externref externref) (result i32)
    (if (i32.or (ref.is_null (local.get 0)) (ref.is_null (local.get 1)))
      (then (return (i32.and (ref.is_null (local.get 0)) (ref.is_null (local.get 1))))))
    (i32.eqz (call $compare (local.get 0) (local.get 1))))

  (func (export "concat") (param externref externref) (result (ref extern))
    (local $a (ref $string)) (local $b (ref $string)) (local $both (ref $string))
    (local.set $a (call $cast (local.get 0)))
    (local.set $b (call $cast (local.get 1)))
    (local.set $both (array.new_default $string (i32.add (array.len (local.get $a)) (array.len (local.get $b)))))
    (array.copy $string $string (local.get $both) (i32.const 0) (local.get $a) (i32.const 0) (array.len (local.get $a)))
    (array.copy $string $string (local.get $both) (array.len (local.get $a)) (local.get $b) (i32.const 0) (array.len (local.get $b)))
    (extern.convert_any (local.get $both)))

  (func (export "substring") (param externref) (param $start i32) (param $end i32) (result (ref extern))
    (local $whole (ref $string)) (local $part (ref $string))
    (local.set $whole (call $cast (local.get 0)))
    (local.set $end (call $min (local.get $end) (array.len (local.get $whole))))
    (local.set $start (call $min (local.get $start) (local.get $end)))
    (local.set $part (array.new_default $string (i32.sub (local.get $end) (local.get $start))))
    (array.copy $string $string (local.get $part) (i32.const 0) (local.get $whole) (local.get $start) (array.len (local.get $part)))
    (extern.convert_any (local.get $part)))

  (func (export "fromCharCodeArray") (param $units (ref null $units)) (param $start i32) (param $end i32) (result (ref extern))
    (local $new (ref $string))
    (local.set $new (array.new_default $string (i32.sub (local.get $end) (local.get $start))))
    (array.copy $string $units (local.get $new) (i32.const 0) (local.get $units) (local.get $start) (array.len (local.get $new)))
    (extern.convert_any (local.get $new)))

  (func (export "intoCharCodeArray") (param externref) (param $units (ref null $units)) (param $start i32) (result i32)
    (local $whole (ref $string))
    (local.set $whole (call $cast (local.get 0)))
    (array.copy $units $string (local.get $units) (local.get $start) (local.get $whole) (i32.const 0) (array.len (local.get $whole)))
    (array.len (local.get $whole))))
