package component_test

import (
	"context"
	"fmt"
	"log"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/wat"
)

// plugin stands for the contents of a .wasm file.
var plugin = must(wat.Assemble(`(component
  (import "example:host/maths@1.0.0" (instance $maths (export "double" (func (param "n" u32) (result u32)))))
  (core func $double (canon lower (func $maths "double")))
  (core module $main
    (import "host" "double" (func $double (param i32) (result i32)))
    (func (export "perimeter") (param i32 i32) (result i32) (call $double (i32.add (local.get 0) (local.get 1)))))
  (core instance $main (instantiate $main (with "host" (instance (export "double" (func $double))))))
  (type $fields (record (field "width" u32) (field "height" u32)))
  (export $box "box" (type $fields))
  (func (export "perimeter") (param "of" $box) (result u32) (canon lift (core func $main "perimeter"))))`))

func Example() {
	ctx := context.Background()
	c, err := component.Compile(ctx, plugin, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	var imports component.Imports
	imports.Define("example:host/maths@1.0.0#double", func(_ *pith.Caller, args []component.Value) (component.Value, error) {
		return 2 * args[0].(uint32), nil
	})
	inst, err := c.Instantiate(ctx, &imports)
	if err != nil {
		log.Fatal(err)
	}
	defer inst.Close()

	fmt.Println(inst.Call(ctx, "perimeter", component.Record{"width": 3, "height": 4}))

	// The same, with no allocation.
	var perimeter uint64
	err = inst.Func("perimeter").CallTyped(ctx, func(args component.Out) {
		args.Field(0).Field(0).SetUint(3)
		args.Field(0).Field(1).SetUint(4)
	}, func(result component.In) { perimeter = result.Uint() })
	fmt.Println(perimeter, err)
	// Output:
	// 14 <nil>
	// 14 <nil>
}

func ExampleComponent_WIT() {
	c, err := component.Compile(context.Background(), plugin, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	fmt.Print(c.WIT())
	// Output:
	// package root:component;
	//
	// world root {
	//   import example:host/maths@1.0.0;
	//   record box {
	//     width: u32,
	//     height: u32,
	//   }
	//   export perimeter: func(of: box) -> u32;
	// }
	//
	// package example:host@1.0.0 {
	//   interface maths {
	//     double: func(n: u32) -> u32;
	//   }
	// }
}
