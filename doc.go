// Package pith compiles WebAssembly to native code ahead of time, and runs it, in pure Go.
//
// Compiling a module gives an [Image], which can be saved and opened again without the module.
// One image serves any number of instances on any number of goroutines:
//
//	var imports pith.Imports
//	imports.Define("env", "log", pith.HostFunc(func(c *pith.Caller, n int32) (struct{}, error) {
//		_, err := fmt.Println(n)
//		return struct{}{}, err
//	}))
//	inst, err := img.Instantiate(ctx, &imports)
//	if err != nil {
//		return err
//	}
//	defer inst.Close()
//	results, err := inst.Call(ctx, "add", pith.I32(1), pith.I32(2))
//
// An [Instance] belongs to a [Store], which one goroutine uses at a time. A call that does not
// return, because the guest trapped or threw, a host function failed or the context ended, gives a
// [*Trap] with the guest's whole stack.
//
// Compiling works wherever Go does, for any [Target]. Running needs a machine that is one.
package pith
