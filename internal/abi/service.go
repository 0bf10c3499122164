package abi

// Service is an operation that the runtime does for compiled code. An image lists those that it
// uses, each with a context slot in which the runtime puts the address of a FuncRef. Code calls
// it by the public convention, and the service acts on the caller's instance. It keeps the
// context register.
//
// The arguments are the instruction's operands followed by its immediates. All are i64 here,
// zero-extended where the instruction takes an i32, and so are the results, of which the
// instruction keeps the low half. Images hold these numbers, so they never change, and
// a new one needs a new ServiceGroup.
type Service uint8

// The services, with their arguments and results.
const (
	ServiceMemoryGrow Service = iota // pages, memory -> old pages or -1
	ServiceMemoryInit                // to, from, count, data, memory
	ServiceDataDrop                  // data
	ServiceTableGrow                 // reference, count, table -> old size or -1
	ServiceTableFill                 // to, reference, count, table
	ServiceTableCopy                 // to, from, count, target table, source table
	ServiceTableInit                 // to, from, count, element segment, table
	ServiceElemDrop                  // element segment

	// ServiceThrow is followed by the tag's values, laid out as arguments are. Neither returns.
	ServiceThrow    // the tag's index
	ServiceThrowRef // exception, which may be null

	// ServiceAllocate returns a zeroed array with its header and its length.
	ServiceAllocate      // length, TypeID -> array
	ServiceRemember      // the offset of a field, which did not fit in the log
	ServiceArrayFill     // array, to, count, then the value's bits in two slots
	ServiceArrayCopy     // target, to, source, from, count
	ServiceArrayNewData  // from, count, data, TypeID -> array
	ServiceArrayNewElem  // from, count, element segment, TypeID -> array
	ServiceArrayInitData // array, to, from, count, data
	ServiceArrayInitElem // array, to, from, count, element segment

	// ServiceReserve is called for each of a group of structs whose sizes together pass HeapLimit, in
	// order, with the bytes of those before it. The first call makes room for them all, and code then
	// takes that room without looking at the limit, before it makes any other call.
	ServiceReserve // bytes before, bytes of the group, TypeID

	// ServiceContNew returns a new Fiber for the caller's context. Its PC is also the return address in
	// its base. The next call may free it, unless a continuation has it by then.
	ServiceContNew // function, the return address of its StartFrame, PC -> fiber
	// ServiceContBind and ServiceContThrow are followed by values, laid out as arguments are. A resume
	// of the continuation must follow ServiceContThrow and ServiceContThrowRef at once.
	ServiceContBind     // continuation | empty continuation<<32, its function type's index | count<<32
	ServiceContThrow    // continuation, the tag's index
	ServiceContThrowRef // exception, continuation
	// ServiceArrive is called by a fiber that is entered with FiberPending. It puts bound
	// values before those in the value area, or throws.
	ServiceArrive
	// ServiceGrowStack moves the running fiber so that it has Fibers.Wanted. It changes neither the
	// value area nor the heap, and returns with another stack pointer and frame pointer.
	ServiceGrowStack

	// ServicePoll lets the runtime stop or sample the guest, and renews the Meter. Its caller has only a frame
	// record above the frame pointer. It changes neither the value area nor the heap, and moves nothing.
	ServicePoll

	ServiceTrap // a Raised, the address of an access
	// Explicit code leaves long copies and fills to these, which can be stopped.
	ServiceMemoryCopy // to, from, count, target memory, source memory
	ServiceMemoryFill // to, value, count, memory

	// These check their address themselves. The offset is the instruction's. Only a wait blocks.
	ServiceWait32 // address, expected, nanoseconds, offset, memory -> 0 if woken, 1 if not equal, 2 if timed out
	ServiceWait64 // the same
	ServiceNotify // address, count, offset, memory -> how many were woken

	// NumServices is one more than the last service.
	NumServices
)

// ServiceGroup is a set of services that a runtime has all or none of. An image that calls one names
// the group among its features, so that an earlier runtime can say what it lacks.
type ServiceGroup uint8

// The groups.
const (
	// CoreServices are those of every runtime.
	CoreServices ServiceGroup = iota
	ExceptionServices
	// HeapServices assume that the store has a heap.
	HeapServices
	FiberServices
	// MeterServices are those of explicit code and of code that counts fuel, which say so themselves.
	MeterServices
	ExplicitServices
	ThreadServices

	// NumServiceGroups is one more than the last group.
	NumServiceGroups
)

var services = [NumServices]struct {
	name            string
	params, results int
	group           ServiceGroup
}{
	ServiceMemoryGrow: {"memory.grow", 2, 1, CoreServices},
	ServiceMemoryInit: {"memory.init", 5, 0, CoreServices},
	ServiceDataDrop:   {"data.drop", 1, 0, CoreServices},
	ServiceTableGrow:  {"table.grow", 3, 1, CoreServices},
	ServiceTableFill:  {"table.fill", 4, 0, CoreServices},
	ServiceTableCopy:  {"table.copy", 5, 0, CoreServices},
	ServiceTableInit:  {"table.init", 5, 0, CoreServices},
	ServiceElemDrop:   {"elem.drop", 1, 0, CoreServices},

	ServiceThrow:    {"throw", 1, 0, ExceptionServices},
	ServiceThrowRef: {"throw_ref", 1, 0, ExceptionServices},

	ServiceAllocate:      {"allocate", 2, 1, HeapServices},
	ServiceRemember:      {"remember", 1, 0, HeapServices},
	ServiceArrayFill:     {"array.fill", 5, 0, HeapServices},
	ServiceArrayCopy:     {"array.copy", 5, 0, HeapServices},
	ServiceArrayNewData:  {"array.new_data", 4, 1, HeapServices},
	ServiceArrayNewElem:  {"array.new_elem", 4, 1, HeapServices},
	ServiceArrayInitData: {"array.init_data", 5, 0, HeapServices},
	ServiceArrayInitElem: {"array.init_elem", 5, 0, HeapServices},
	ServiceReserve:       {"reserve", 3, 0, HeapServices},

	ServiceContNew:      {"cont.new", 3, 1, FiberServices},
	ServiceContBind:     {"cont.bind", 2, 0, FiberServices},
	ServiceContThrow:    {"resume_throw", 2, 0, FiberServices},
	ServiceContThrowRef: {"resume_throw_ref", 2, 0, FiberServices},
	ServiceArrive:       {"arrive", 0, 0, FiberServices},
	ServiceGrowStack:    {"grow_stack", 0, 0, FiberServices},

	ServicePoll: {"poll", 0, 0, MeterServices},

	ServiceTrap:       {"trap", 2, 0, ExplicitServices},
	ServiceMemoryCopy: {"memory.copy", 5, 0, ExplicitServices},
	ServiceMemoryFill: {"memory.fill", 4, 0, ExplicitServices},

	ServiceWait32: {"memory.atomic.wait32", 5, 1, ThreadServices},
	ServiceWait64: {"memory.atomic.wait64", 5, 1, ThreadServices},
	ServiceNotify: {"memory.atomic.notify", 4, 1, ThreadServices},
}

// String returns the name of the instruction that the service stands for.
func (s Service) String() string {
	return services[s].name
}

// Arity returns the numbers of the service's arguments and results.
func (s Service) Arity() (params, results int) {
	return services[s].params, services[s].results
}

// Group returns the group that the service belongs to.
func (s Service) Group() ServiceGroup {
	return services[s].group
}
