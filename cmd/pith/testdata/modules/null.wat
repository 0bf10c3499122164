(module
  (type $Shape (sub (struct (field $sides i32))))
  (type $Circle (sub $Shape (struct (field i32) (field $radius f64))))
  (func $area (export "read") (drop (struct.get $Circle $radius (ref.null none))))
  (func $narrow (export "cast") (drop (ref.cast (ref $Circle) (struct.new_default $Shape)))))
