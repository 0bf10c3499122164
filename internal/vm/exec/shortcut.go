package exec

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/vm/callstack"
)

// Going to Go and back would be most of a throw. So the services that throw have an entry in assembly, which repeats
// what Go has done before: it makes the same object in the room that compiled code allocates from, and jumps to a
// landing pad that Go has looked up. Whatever it does not know goes on to Go, as do throws that must make a box.

// A shortcut is what that entry knows.
//
//nolint:unused // The linter sees neither assembly code nor that dispatch is called.
type shortcut struct {
	heap      uint64
	addresses abi.TypeID
	tags      [knownTags]knownTag
	// returns is a hash table of return addresses, with linear probing, and pads has the landing pad of each, or zero.
	returns, pads [knownCalls]uint64
	calls         int
}

//nolint:unused // As for shortcut.
const (
	knownTags     = 32
	knownCallBits = 10
	knownCalls    = 1 << knownCallBits
	// callHash is the golden ratio, as a fraction of 1<<64.
	callHash = 0x9e3779b97f4a7c15
	// maxSearched bounds the frames that the entry looks for a pad in, since nothing can interrupt it.
	maxSearched = 1 << 10
)

// A knownTag is a tag as the code of one instance names it. It takes 32 bytes.
type knownTag struct {
	context, index uint64
	ExceptionHead
}

// ExceptionHead is what all the exceptions with one tag have in common.
type ExceptionHead struct {
	Type abi.TypeID
	Tag  abi.TagID
	// Slots is how many their values take.
	Slots uint64
}

// The offsets of an exception's fields, for the entry. Its values are laid out as arguments are.
const (
	ExceptionTag    = 4
	ExceptionSerial = 12
	ExceptionCalls  = 20
	ExceptionSlots  = 28
	ExceptionValues = 36
)

// ThrowService makes the Service for abi.ServiceThrow or abi.ServiceThrowRef take the shortcut.
func ThrowService(f Func, service abi.Service) Func {
	f.Ref.Entry, f.Ref.Target = throwEntryAddress(), uint64(service)
	return f
}

// ExpectThrows lets the code that has called abi.ServiceThrow with an index make such exceptions by itself, in the
// heap at an address. Their return addresses go in arrays of the given type.
func (t *Thread) ExpectThrows(index uint64, head ExceptionHead, heap uint64, addresses abi.TypeID) {
	if t.fibers != nil { // A throw may have to end some.
		return
	}
	if t.shortcut == nil {
		t.shortcut = &shortcut{heap: heap, addresses: addresses}
	}
	context := t.CallerContext()
	t.shortcut.tags[(context>>4+index)%knownTags] = knownTag{context, index, head}
}

// ForgetThrows undoes ExpectThrows. It must follow a move of the heap.
func (t *Thread) ForgetThrows() { t.shortcut = nil }

// learn notes the calls that an exception passes, up to the one that has its pad.
//
//nolint:unused // As for shortcut.
func (s *shortcut) learn(from, to callstack.Frames, pad uint64) {
	for range maxSearched {
		if from.FP == to.FP {
			s.add(*to.Return, pad)
			return
		}
		s.add(*from.Return, 0)
		from = from.Next()
	}
}

//nolint:unused // As for shortcut.
func (s *shortcut) add(returnAddress, pad uint64) {
	if s.calls == knownCalls/2 {
		clear(s.returns[:])
		s.calls = 0
	}
	i := returnAddress * callHash >> (64 - knownCallBits)
	for ; s.returns[i] != 0; i = (i + 1) % knownCalls {
		if s.returns[i] == returnAddress {
			return
		}
	}
	s.returns[i], s.pads[i] = returnAddress, pad
	s.calls++
}
