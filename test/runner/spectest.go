package runner

import "github.com/pithwasm/pith"

// defineSpectest offers the module that every script may import. Its functions print nothing.
func defineSpectest(imports *pith.Imports, store *pith.Store) error {
	const module = "spectest"
	for name, params := range map[string][]pith.ValueType{
		"print":         nil,
		"print_i32":     {pith.TypeI32},
		"print_i64":     {pith.TypeI64},
		"print_f32":     {pith.TypeF32},
		"print_f64":     {pith.TypeF64},
		"print_i32_f32": {pith.TypeI32, pith.TypeF32},
		"print_f64_f64": {pith.TypeF64, pith.TypeF64},
	} {
		ignore := func(*pith.Caller, []pith.Value) ([]pith.Value, error) { return nil, nil }
		imports.Define(module, name, pith.DynamicHostFunc(pith.FuncType{Params: params}, ignore))
	}
	for _, v := range []pith.Value{pith.I32(666), pith.I64(666), pith.F32(666.6), pith.F64(666.6)} {
		g, err := store.NewGlobal(pith.GlobalType{Value: v.Type()}, v)
		if err != nil {
			return err
		}
		imports.Define(module, "global_"+v.Type().String(), g)
	}
	for name, is64 := range map[string]bool{"table": false, "table64": true} {
		table, err := store.NewTable(pith.TableType{Elem: pith.TypeFuncRef, Min: 10, Max: 20, HasMax: true, Is64: is64})
		if err != nil {
			return err
		}
		imports.Define(module, name, table)
	}
	for name, shared := range map[string]bool{"memory": false, "shared_memory": true} {
		memory, err := store.NewMemory(pith.MemoryType{Min: 1, Max: 2, HasMax: true, Shared: shared})
		if err != nil {
			return err
		}
		imports.Define(module, name, memory)
	}
	return nil
}
