package fiber

import "github.com/pithwasm/pith/internal/limit"

// Arguments is values, laid out as in the value area.
type Arguments struct {
	Slots []uint64
	// Refs lists the slots that hold an abi.Ref.
	Refs []int
	// Unbound is how many slots of arguments are still to come.
	Unbound int
}

const (
	// slotCost is what a slot of Arguments counts for against the limit: itself, and its entry in Refs.
	slotCost = 16
	// maxSpareSlots bounds the room that a list can have without its being counted.
	maxSpareSlots = 16
)

// Bind adds slots to a fiber's Bound.
func (p *Pool) Bind(f *Fiber, slots []uint64) error {
	cost := uint64(len(slots)) * slotCost
	if err := limit.Check(limit.FiberStacks, p.used, cost, p.options.Limit); err != nil {
		return err
	}
	if f.Bound == nil {
		f.Bound, p.spare = p.spare, nil
		if f.Bound == nil {
			f.Bound = new(Arguments)
		}
	}
	p.used, f.Bound.Slots = p.used+cost, append(f.Bound.Slots, slots...)
	return nil
}

// Unbind drops a fiber's Bound, if it has one.
func (p *Pool) Unbind(f *Fiber) {
	args := f.Bound
	if args == nil {
		return
	}
	p.used, f.Bound = p.used-uint64(len(args.Slots))*slotCost, nil
	if cap(args.Slots) <= maxSpareSlots {
		args.Slots, args.Refs, p.spare = args.Slots[:0], args.Refs[:0], args
	}
}
