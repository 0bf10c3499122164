package vm

import (
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
)

// A stack is the mapping that guests run on, with a guard below its bottom. The zero value is none.
type stack struct {
	bottom, top uint64
}

const (
	// stackUnit is the multiple to which a stack's size is rounded up.
	stackUnit = 4096
	// maxStackBytes is far more than can be mapped, and keeps the arithmetic from wrapping.
	maxStackBytes = 1 << 60
)

// idleStacks need no clearing, since a guest cannot read what is on its native stack.
var idleStacks pool[stack]

func newStack(size uint64) (stack, error) {
	size = (min(size, maxStackBytes) + stackUnit - 1) &^ (stackUnit - 1)
	if s, ok := idleStacks.take(func(s stack) bool { return s.top-s.bottom == size }); ok {
		return s, nil
	}
	base, err := reserve(abi.StackGuard + size)
	if err != nil {
		return stack{}, fmt.Errorf("cannot reserve address space for a stack of %d bytes: %w", size, err)
	}
	s := stack{base + abi.StackGuard, base + abi.StackGuard + size}
	if err := setAccess(s.bottom, size, true); err != nil {
		s.unmap()
		return stack{}, fmt.Errorf("cannot make a stack of %d bytes: %w", size, err)
	}
	return s, nil
}

func (s stack) free() {
	switch size := s.top - s.bottom; {
	case size == 0:
	case size > defaultStackBytes:
		s.unmap() // It could keep too many pages resident.
	default:
		if evicted, ok := idleStacks.put(s); ok {
			evicted.unmap()
		}
	}
}

func (s stack) unmap() {
	unreserve(s.bottom-abi.StackGuard, s.top-s.bottom+abi.StackGuard)
}
