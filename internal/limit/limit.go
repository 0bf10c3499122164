// Package limit has the error of everything that is refused for being too large, in the compiler and
// in the runtime.
package limit

import (
	"errors"
	"fmt"
)

// Err is what every such error matches.
var Err = errors.New("limit exceeded")

// Resource is something of which a guest can have only so much.
type Resource uint8

// The resources. Each counts bytes unless its name says otherwise.
const (
	// These are bounded by the Limits of a store.
	Memories Resource = iota
	TableElements
	Heap
	FiberStacks
	Mappings
	AddressSpace

	// These are bounded by the type of one memory or table.
	OneMemory
	OneTableElements

	// These are shared by all the stores of a process.
	ProcessMappings
	ProcessAddressSpace
	ProcessTypes
)

var wording = [...]struct{ need, unit, bound string }{
	Memories:            {"memory needs", "bytes", "Limits.MemoryBytes is"},
	TableElements:       {"tables need", "elements", "Limits.TableElements is"},
	Heap:                {"the heap needs", "bytes", "Limits.HeapBytes is"},
	FiberStacks:         {"fibers need", "bytes", "Limits.HeapBytes is"},
	Mappings:            {"the store needs", "of the kernel's mappings", "Limits.Mappings is"},
	AddressSpace:        {"the store needs", "bytes of address space", "Limits.AddressSpaceBytes is"},
	OneMemory:           {"a memory needs", "bytes", "its maximum is"},
	OneTableElements:    {"a table needs", "elements", "its maximum is"},
	ProcessMappings:     {"the process's guests need", "of the kernel's mappings", "what vm.max_map_count leaves them is"},
	ProcessAddressSpace: {"the process's guests need", "bytes of address space", "what the host can spare is"},
	ProcessTypes:        {"the types of the process's open images need", "bytes", "the room for them is"},
}

// Error says that a request would have brought the use of a resource to Wanted, past Allowed.
type Error struct {
	Resource        Resource
	Wanted, Allowed uint64
}

// Check returns an *Error if more cannot be added to used within allowed.
func Check(r Resource, used, more, allowed uint64) error {
	wanted := used + more
	if wanted < used {
		wanted = ^uint64(0)
	} else if wanted <= allowed {
		return nil
	}
	return &Error{r, wanted, allowed}
}

func (e *Error) Error() string {
	w := wording[e.Resource]
	return fmt.Sprintf("%v: %s %d %s, and %s %d", Err, w.need, e.Wanted, w.unit, w.bound, e.Allowed)
}

// Unwrap returns Err.
func (*Error) Unwrap() error { return Err }
