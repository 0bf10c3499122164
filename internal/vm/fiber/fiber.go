// Package fiber holds the stacks that continuations run on: it makes, moves, reuses and frees them.
//
// It trusts compiled code to follow package abi, and above all to keep no stack address anywhere but
// in a saved frame pointer. A Pool serves one goroutine at a time.
package fiber

import (
	"errors"
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/native"
	"github.com/pithwasm/pith/internal/sys"
)

// ErrOverflow says that a fiber needs more than a full stack.
var ErrOverflow = errors.New("the fiber's stack is exhausted")

// Fiber is an abi.Fiber with the runtime's own part.
type Fiber struct {
	abi.Fiber
	// Bound has the arguments that cont.bind has given it, if there are any.
	Bound *Arguments

	class         class
	inUse, marked bool
}

// At returns the fiber at an address that compiled code holds. Its pool keeps it alive.
func At(address uint64) *Fiber { return sys.At[Fiber](address) }

// Address is the inverse of At.
func (f *Fiber) Address() uint64 { return sys.AddressOf(f) }

// OutermostSuspended returns the last of the fibers of the continuation that holds f.
func (f *Fiber) OutermostSuspended() *Fiber {
	if f.Context&abi.FiberNested == 0 {
		return f
	}
	return At(f.Outermost)
}

// Mark keeps the fiber through the next Sweep.
func (f *Fiber) Mark() { f.marked = true }

func (f *Fiber) top() uint64 { return f.Base + abi.FrameLinkSize }

// Options configures a pool.
type Options struct {
	// Limit bounds the bytes of all stacks in use, and of their bound arguments.
	Limit uint64
	// Stress makes a fiber that has no guard move at every call, and overwrites the stack that it has left.
	Stress bool
	// Map returns the bottom of a stack of FullSize bytes that has a guard, and Unmap frees one.
	// About MaxFull of them can be had at once.
	FullSize, MaxFull uint64
	Map               func() (uint64, error)
	Unmap             func(bottom uint64)
}

// Pool is the fibers of one store.
type Pool struct {
	options Options
	slabs   []*slab
	idle    *Fiber // linked by Parent
	stacks
	// spare is an empty list of arguments, for the next Bind.
	spare *Arguments
	// A sweep is due at threshold bytes, or at fullThreshold stacks of full size.
	threshold, fullThreshold uint64
}

// A slab fills one of the size classes of Go's allocator.
type slab [102]Fiber

// minGrowth is by how much the stacks in use may grow between two sweeps, besides doubling.
const minGrowth = 4 << 20

// NewPool returns an empty pool.
func NewPool(options Options) *Pool {
	return &Pool{options: options, threshold: min(minGrowth, options.Limit/2), fullThreshold: options.MaxFull / 2}
}

// Start is how a fiber begins: see abi.ServiceContNew.
type Start struct {
	Function, Context, PC, Return uint64
}

// New returns a fiber that has not started.
func (p *Pool) New(start Start) (*Fiber, error) {
	top, err := p.take(0)
	if err != nil {
		return nil, err
	}
	if p.idle == nil {
		s := new(slab)
		p.slabs = append(p.slabs, s)
		for i := range s {
			p.putIdle(&s[i])
		}
	}
	f := p.idle
	p.idle = At(f.Parent)
	base := top - abi.FrameLinkSize
	f.Fiber = abi.Fiber{FP: base - -abi.StartFrame, PC: start.PC, Context: start.Context, Base: base, Limit: p.limit(0, top)}
	f.class, f.inUse = 0, true
	*sys.At[uint64](base - -abi.StartFunc) = start.Function
	*sys.At[abi.FrameRecord](f.FP) = abi.FrameRecord{FP: base, ReturnAddress: start.Return}
	*sys.At[abi.FrameRecord](base) = abi.FrameRecord{ReturnAddress: start.PC}
	return f, nil
}

func (p *Pool) putIdle(f *Fiber) {
	f.Parent, p.idle = sys.AddressOf(p.idle), f
}

// Free makes a fiber and its stack available again.
func (p *Pool) Free(f *Fiber) {
	p.give(f.class, f.top())
	p.Unbind(f)
	f.inUse = false
	p.putIdle(f)
}

// Due reports whether the stacks have grown enough to pay for finding the unreachable ones.
func (p *Pool) Due() bool { return p.used+firstSize > p.threshold || p.fullUsed > p.fullThreshold }

// Sweep frees the fibers that have not been marked since the last one. The caller's collection had
// to visit other bytes too, which the next one waits for.
func (p *Pool) Sweep(other uint64) {
	for _, s := range p.slabs {
		for i := range s {
			f := &s[i]
			if f.inUse && !f.marked {
				p.Free(f)
			}
			f.marked = false
		}
	}
	p.threshold = p.used + min(p.used+other+minGrowth, (p.options.Limit-p.used)/2)
	p.fullThreshold = p.fullUsed/2 + max(p.fullUsed, p.options.MaxFull)/2
}

// Close frees all that Go's collector would not.
func (p *Pool) Close() {
	p.Sweep(0) // A collection that was stopped has left marks, which this clears.
	p.Sweep(0)
}

// Bottom returns the lowest address of a fiber's stack.
func (p *Pool) Bottom(f *Fiber) uint64 { return f.top() - p.size(f.class) }

// Holds reports whether an address is on a fiber's stack.
func (p *Pool) Holds(f *Fiber, address uint64) bool {
	return p.Bottom(f) <= address && address < f.top()
}

// Grow moves the running fiber to a stack on which it has what it wants, as in abi.Fibers.Wanted. It
// takes and returns the stack pointer and the frame pointer.
//
// Nothing outside the stack points into it: the fiber has no child while it runs, and the frames of
// the host and of its parents are beyond its base.
func (p *Pool) Grow(f *Fiber, sp, fp, wanted uint64) (newSP, newFP uint64, err error) {
	used, c := f.top()-sp, full
	// The frame at fp is that of the adapter that asks, and will be gone.
	need := f.top() - (fp + abi.FrameLinkSize) + native.FiberSlack
	if wanted != abi.WantGuard {
		need += wanted - uint64(f.Limit)
		for c = f.class; c < full && p.size(c) < need; {
			c++
		}
	}
	if need > p.options.FullSize {
		return 0, 0, ErrOverflow
	}
	if p.size(c) > p.options.FullSize {
		c = full
	}
	top, err := p.take(c)
	if err != nil {
		return 0, 0, err
	}
	shift := top - f.top()
	copy(wordsAt(sp+shift, used), wordsAt(sp, used))
	for frame := fp; frame != f.Base; frame = *sys.At[uint64](frame) {
		*sys.At[uint64](frame + shift) += shift
	}
	p.give(f.class, f.top())
	f.class, f.Base, f.Limit = c, f.Base+shift, p.limit(c, top)
	if p.options.Stress && c != full {
		p.fence(c, top, need)
	}
	return sp + shift, fp + shift, nil
}

func wordsAt(address, size uint64) []uint64 { return unsafe.Slice(sys.At[uint64](address), size/8) }
