package fiber

import (
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/native"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/sys"
)

// A class is a size of stack. Each is twice the last, up to full, which alone has a guard.
type class uint8

const (
	firstSize       = 256
	full      class = 8
	// chunkSize is how much is taken from Go at a time. Every class but full divides it.
	chunkSize = firstSize << full

	// stressLimit is above every stack, and poison is no address.
	stressLimit = 1 << 62
	poison      = 0xdeadf1bedeadf1be
)

// Room is abi.Fibers.Room.
const Room = firstSize - native.FiberSlack - abi.FrameLinkSize

// stacks hands out the memory. A stack is known by its top, which is a multiple of 16,
// since Go aligns an object as large as a chunk to a page.
type stacks struct {
	// chunks hold no Go pointers, and last as long as the pool.
	chunks [][]uint64
	// free starts, for each class, a list that is linked through the topmost words.
	free [full]uint64
	// used counts the bytes of all stacks in use, and fullUsed those of full size.
	used, fullUsed uint64
	// fenced has, by top, the bytes at the bottom of a stack that must stay poisoned.
	fenced map[uint64]uint64
}

func (p *Pool) size(c class) uint64 {
	if c == full {
		return p.options.FullSize
	}
	return firstSize << c
}

// limit returns the abi.Fiber.Limit of a stack.
func (p *Pool) limit(c class, top uint64) abi.StackLimit {
	switch {
	case c == full:
		return abi.GuardedLimit(top - p.size(c))
	case p.options.Stress:
		return stressLimit
	}
	return abi.StackLimit(top - p.size(c) + native.FiberSlack)
}

func (p *Pool) take(c class) (top uint64, err error) {
	size := p.size(c)
	if err := limit.Check(limit.FiberStacks, p.used, size, p.options.Limit); err != nil {
		return 0, err
	}
	if c == full {
		bottom, err := p.options.Map()
		if err != nil {
			return 0, err
		}
		p.used, p.fullUsed = p.used+size, p.fullUsed+1
		return bottom + size, nil
	}
	if p.free[c] == 0 {
		chunk := make([]uint64, chunkSize/8)
		p.chunks = append(p.chunks, chunk)
		for end := uint64(chunkSize); end > 0; end -= size {
			p.link(c, sys.AddressOf(&chunk[0])+end)
		}
	}
	top = p.free[c]
	p.free[c], p.used = *sys.At[uint64](top - 8), p.used+size
	return top, nil
}

func (p *Pool) link(c class, top uint64) {
	*sys.At[uint64](top - 8), p.free[c] = p.free[c], top
}

func (p *Pool) give(c class, top uint64) {
	size := p.size(c)
	p.used -= size
	if c == full {
		p.fullUsed--
		p.options.Unmap(top - size)
		return
	}
	if p.options.Stress {
		if slices.ContainsFunc(wordsAt(top-size, p.fenced[top]), func(w uint64) bool { return w != poison }) {
			panic("fiber: code has used more stack than it asked for")
		}
		delete(p.fenced, top)
		spoil(top-size, size)
	}
	p.link(c, top)
}

// fence poisons all of a stack but the bytes that were asked for, so that give can tell whether code
// has kept to them.
func (p *Pool) fence(c class, top, asked uint64) {
	if p.fenced == nil {
		p.fenced = make(map[uint64]uint64)
	}
	p.fenced[top] = p.size(c) - asked
	spoil(top-p.size(c), p.fenced[top])
}

func spoil(address, size uint64) {
	words := wordsAt(address, size)
	for i := range words {
		words[i] = poison
	}
}
