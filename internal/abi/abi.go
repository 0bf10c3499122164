// Package abi is the contract between compiled code and the runtime. An image that was built
// against it must keep running on later runtimes, so it is narrow: whatever is not written here,
// such as how the functions of one image call each other, is private to the image.
//
// # The public convention
//
// Calls that cross an image's boundary, from the host, to an import or between instances, go
// through a [FuncRef]. The caller
//
//  1. writes the arguments to the store's value area ([StoreValues]), one 8-byte slot each and
//     two for a v128, with 32-bit values in the low half and the high half undefined;
//  2. puts the address of the FuncRef in the reference register and, if it is compiled code,
//     leaves its own context in the context register;
//  3. calls the FuncRef's Entry.
//
// The callee leaves its results in the value area, from the first slot. It keeps the stack
// pointer and the frame pointer, and may change every other register, the context register and
// the segment base included. Stacks need only be aligned to 8 bytes. Nothing is passed on the
// stack, so one entry can jump to another whatever their signatures.
//
// # Frames
//
// An image's code has three consecutive parts, in the order of [CodeKind]. Adapters and functions
// begin by setting up a frame pointer and end by tearing it down, with the fixed sequences of the
// target's description, which has one exception. Leaf stubs never move the stack pointer or the
// frame pointer. Code may keep data in the 128 bytes below the stack pointer.
//
// # Traps
//
// There is no trap table. Explicit code calls ServiceTrap: see explicit.go. In guarded code, a fault in a memory's reservation is an access out of bounds, a fault
// in a stack's guard is an overflow, and other traps are told by the faulting instruction.
// Whenever code can fault or be interrupted inside a function or a leaf stub, the context register
// holds its instance's context. In an adapter it holds a context of the same store, except at the
// return from a public call, until the adapter has reloaded it; callees therefore leave some
// context of the store in it, and so does the host when it enters.
package abi

// Address space. Compiled code has no bounds checks that these make redundant.
const (
	// MemoryReach is the span that a 32-bit address covers.
	MemoryReach = 1 << 32
	// Memory64Reach is the most that a 64-bit memory can hold. Code checks addresses against it.
	Memory64Reach = 1 << 36
	// MemoryGuard is the inaccessible span that follows a memory's reach. Code checks an access
	// explicitly if its static offset plus its size is larger.
	MemoryGuard = 1 << 26
	// StackGuard is the inaccessible span below a stack. Code touches the stack at least once in
	// every StackProbeStep bytes that it descends.
	StackGuard     = 1 << 16
	StackProbeStep = StackGuard / 2
)

// Reach returns the span of address space, before the guard, of a 32-bit or a 64-bit memory.
func Reach(is64 bool) uint64 {
	if is64 {
		return Memory64Reach
	}
	return MemoryReach
}

// VeneersName is the name of a run of veneers, which may lie between any two pieces of code: see Stopped.Veneer.
const VeneersName = "veneers"

// CodeKind tells the parts of an image's code apart.
type CodeKind uint8

// The parts of the code, in the order in which they are laid out.
const (
	// Fragment code is a run of instructions that several places in functions share. It is entered
	// only by their calls, and has no frame. Whatever stops in it counts as stopped at the call.
	Fragment CodeKind = iota
	// LeafStub code has no frame: its return address is always on top of the stack. It is not
	// shown in traces, and a trap in it belongs to the call that led there.
	LeafStub
	// Adapter code converts between conventions. It has a frame, which traces do not show.
	Adapter
	// Function code was compiled from a function of the module.
	Function
)
