package source

import (
	"errors"
	"fmt"

	"github.com/pithwasm/pith/internal/wasm"
)

// census is how well the functions in a module's DWARF fit its code. Users are warned only of what
// costs the module's own functions their names or lines.
type census struct {
	believed  int
	zeroed    int         // at address 0, which is also where wasm-opt leaves those that it removes
	misplaced [][2]uint64 // ranges that are no body's
	unsplit   []error     // why each split unit that has code cannot be read
}

// judge returns an error if none of the DWARF in t can be trusted.
func (c *census) judge(t *table, warn func(error)) error {
	var last wasm.FuncIndex // that is described
	for f, info := range t.funcs {
		if info.function != nil {
			last = wasm.FuncIndex(f)
		}
	}
	stray, lost := 0, 0
	for _, r := range c.misplaced {
		f, ok := funcEndingAfter(t.module, r[0])
		// A weak or inline function that the linker discarded gets the address of the one that it
		// kept. That is not code that has moved, if those after it are in place.
		const stubSize = 3
		if ok && r[0] == uint64(t.module.Body(f).Start) && (c.believed > 0 && f <= last || r[1]-r[0] <= stubSize) {
			continue
		}
		stray++
		if !ok || t.funcs[f].function == nil {
			lost++
		}
	}
	const few = 10
	switch {
	case stray > c.believed:
		return errors.New("it does not match the code, which a tool must have changed without updating it")
	case min(c.zeroed, len(t.module.Bodies)-c.believed) > few*c.believed && c.unsplit == nil:
		warn(fmt.Errorf("the module's DWARF has lost the addresses of %d functions, and describes %d: "+
			"run wasm-opt with -g or not at all (clang runs it if it is on the path)", c.zeroed, c.believed))
	case lost > 0:
		warn(fmt.Errorf("ignoring the DWARF of %d of the module's functions: it does not match their code", lost))
	}
	if c.unsplit != nil {
		warn(fmt.Errorf("ignoring the lines of %d of the module's units, whose split DWARF cannot be used (%w): "+
			"put their .dwo files or a .dwp in the module's folder, or give a .dwp as the debug source", len(c.unsplit), c.unsplit[0]))
	}
	return nil
}
