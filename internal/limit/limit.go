// Package limit has the error of everything that is refused for being too large, in the compiler and
// in the runtime.
package limit

import (
	"cmp"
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

	// Threads is bounded by whoever lets a guest spawn them.
	Threads

	// These are bounded by the type of one memory or table.
	OneMemory
	OneTableElements

	// These are shared by all the stores of a process.
	ProcessMappings
	ProcessAddressSpace
	ProcessTypes
)

// wording has the words for each resource. Traces hold its name, which therefore never changes.
var wording = [...]struct{ name, need, unit, setting, bound string }{
	Memories:            {"memory", "memory needs", "bytes", "Limits.MemoryBytes", ""},
	TableElements:       {"table-elements", "tables need", "elements", "Limits.TableElements", ""},
	Heap:                {"heap", "the heap needs", "bytes", "Limits.HeapBytes", ""},
	FiberStacks:         {"fiber-stacks", "fibers need", "bytes", "Limits.HeapBytes", ""},
	Mappings:            {"mappings", "the store needs", "of the kernel's mappings", "Limits.Mappings", ""},
	AddressSpace:        {"address-space", "the store needs", "bytes of address space", "Limits.AddressSpaceBytes", ""},
	Threads:             {"threads", "the program needs", "spawned threads", "Config.MaxThreads", ""},
	OneMemory:           {"one-memory", "a memory needs", "bytes", "", "its maximum"},
	OneTableElements:    {"one-table", "a table needs", "elements", "", "its maximum"},
	ProcessMappings:     {"process-mappings", "the process needs", "of the kernel's mappings", "", "vm.max_map_count, less a reserve for the host,"},
	ProcessAddressSpace: {"process-address-space", "the process needs", "bytes of address space", "", "what it can have, less a reserve for the host,"},
	ProcessTypes:        {"process-types", "the types of the process's open images need", "bytes", "", "the room for them"},
}

// Name returns what traces call the resource.
func (r Resource) Name() string { return wording[r].name }

// Setting returns the field, such as one of a store's Limits, that bounds the resource, or "" if none does.
func (r Resource) Setting() string { return wording[r].setting }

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
	return Describe(e.Resource.Name(), e.Wanted, e.Allowed, e.Resource.Setting())
}

// Describe is Error for the resource with that name, which may be of a later version, and for whatever
// the host calls its setting.
func Describe(name string, wanted, allowed uint64, setting string) string {
	need, unit, bound := "the guest needs", "of "+name, ""
	for _, w := range wording {
		if w.name == name {
			need, unit, bound = w.need, w.unit, w.bound
		}
	}
	return fmt.Sprintf("%v: %s %d %s, and %s is %d", Err, need, wanted, unit, cmp.Or(setting, bound, "the limit"), allowed)
}

// Unwrap returns Err.
func (*Error) Unwrap() error { return Err }
