package vm

import (
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/wasm"
)

// owner is a store as its thread sees it. It implements exec.Owner.
type owner Store

// funcOf returns the Func whose first field f is. A service has none.
func funcOf(f *exec.Func) *Func { return (*Func)(unsafe.Pointer(f)) }

// onThread makes a function of a store one of its thread, which has the same address. A wrapper would add a
// call to every host call.
func onThread(f func(*Store) error) func(*exec.Thread) error {
	return *(*func(*exec.Thread) error)(unsafe.Pointer(&f))
}

// instanceAt returns the instance that has a context, or nil if the context is the host's.
func instanceAt(context uint64) *Instance {
	return sys.At[Instance](*sys.At[uint64](context + uint64(abi.ContextRuntime)))
}

func (*owner) ImportOf(f *exec.Func) *wasm.Import { return funcOf(f).importedAs() }
func (o *owner) Catch(exception abi.Ref)          { (*Store)(o).passException(exception) }
func (o *owner) Explain(stop *exec.Stop) error    { return (*Store)(o).explain(stop) }
func (o *owner) Tend() bool                       { return (*Store)(o).watchFilling() }
func (o *owner) Free()                            { (*Store)(o).free() }

func (o *owner) AccessTrap(address uint64) (abi.Trap, bool) {
	if (*Store)(o).memoryFault(address) != nil {
		return abi.TrapMemoryBounds, true
	}
	return abi.TrapNullReference, o.heap != nil && address-o.heap.Base() < abi.HeapNullGuard
}
