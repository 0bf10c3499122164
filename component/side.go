package component

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/vm"
)

// A side is where the values at the guest's end of a call are. Its methods need the store's lock.
type side struct {
	inst *Instance
	// instance numbers the one, of those in the component, whose handles they are.
	instance uint32
	encoding wit.Encoding
	memory   *vm.Memory
	realloc  *vm.Func
}

var le = binary.LittleEndian

// bytes returns a range that the guest has given. It is valid until the guest runs again.
func (s *side) bytes(address uint32, size uint64, align uint32) []byte {
	memory, end := s.memory.Contents(), uint64(address)+size
	switch {
	case size > wit.MaxBytes:
		fault(manifest.TooLong)
	case address&(align-1) != 0:
		faultf("%v: %#x is not a multiple of %d", manifest.Unaligned, address, align)
	case end > uint64(len(memory)):
		faultf("%v: %d bytes at %#x, in a memory of %d", manifest.OutOfBounds, size, address, len(memory))
	}
	return memory[address:end:end]
}

// pointee checks that one of the instance's words points to a value of type t, and returns it.
func (s *side) pointee(word int, t *wit.Type) uint32 {
	address := uint32(s.inst.words[word])
	s.bytes(address, uint64(t.Size), t.Align)
	return address
}

func (s *side) allocate(align, size uint32) uint32 { return s.reallocate(0, 0, align, size) }

func (s *side) reallocate(old, oldSize, align, size uint32) uint32 {
	store := s.inst.store
	thread := store.Thread()
	s.inst.handles.keepTaken()
	if s.inst.inHost {
		must(thread.Begin(thread.Context()))
		defer thread.End()
	}
	slots := thread.Slots()
	slots[0], slots[1], slots[2], slots[3] = uint64(old), uint64(oldSize), uint64(align), uint64(size)
	s.inst.run(s.realloc)
	address := uint32(slots[0])
	switch {
	case address&(align-1) != 0:
		faultf("%v: %#x is not a multiple of %d", manifest.ReallocUnaligned, address, align)
	case uint64(address)+uint64(size) > s.memory.Size():
		faultf("%v: %d bytes at %#x, in a memory of %d", manifest.ReallocOutOfBounds, size, address, s.memory.Size())
	}
	return address
}

// load reads a number from an address that has been checked, or from one of the instance's words.
func (s *side) load(at, size uint32, flat bool) uint64 {
	if flat {
		return s.inst.words[at] << (64 - 8*size) >> (64 - 8*size)
	}
	switch b := s.memory.Contents()[at:]; size {
	case 1:
		return uint64(b[0])
	case 2:
		return uint64(le.Uint16(b))
	case 4:
		return uint64(le.Uint32(b))
	default:
		return le.Uint64(b)
	}
}

// store is the inverse of load. A flat value that is short takes 32 bits.
func (s *side) store(at, size uint32, flat bool, bits uint64) {
	if flat {
		if size < 8 {
			bits = uint64(uint32(bits))
		}
		s.inst.words[at] = bits
		return
	}
	switch b := s.memory.Contents()[at:]; size {
	case 1:
		b[0] = byte(bits)
	case 2:
		le.PutUint16(b, uint16(bits))
	case 4:
		le.PutUint32(b, uint32(bits))
	default:
		le.PutUint64(b, bits)
	}
}

// charge accounts for memory that a guest's values take in Go.
func (s *side) charge(bytes uint64) {
	if bytes > s.inst.room {
		pastLimit("the values of one call would take more than %d bytes in the host", s.inst.limits.ValueBytes)
	}
	s.inst.room -= bytes
}
