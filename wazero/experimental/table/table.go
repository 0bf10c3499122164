// Package table finds the functions in a module's tables.
package table

import (
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/definition"
	"github.com/tetratelabs/wazero/internal/engine"
)

// LookupFunction returns an element of a table, and panics wherever call_indirect would trap. It also panics if the
// module neither exports nor imports the table, since Pith then builds that into the code.
func LookupFunction(module api.Module, tableIndex, tableOffset uint32, expectedParamTypes, expectedResultTypes []api.ValueType) api.Function {
	want := definition.Signature{Params: expectedParamTypes, Results: expectedResultTypes}
	return engine.ModuleOf(module).LookupFunction(tableIndex, tableOffset, want)
}
