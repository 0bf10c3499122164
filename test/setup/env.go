// Package setup has what the tests of several folders set up in the same way.
package setup

import "github.com/pithwasm/pith"

// Env holds definitions for the module name "env".
type Env map[string]pith.Extern

// Imports returns the definitions as a guest's imports.
func (e Env) Imports() *pith.Imports {
	imports := new(pith.Imports)
	for name, def := range e {
		imports.Define("env", name, def)
	}
	return imports
}
