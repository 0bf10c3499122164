package component

import (
	"context"
	"errors"
	"fmt"

	"github.com/pithwasm/pith/internal/vm"
)

// A handle is an entry of a table. It stands for a guest's representation, or for the host's value.
type handle struct {
	resource, representation uint32
	value                    Value
	inUse                    bool
	// loans counts the calls that it is lent to.
	loans uint32
	// latestLoan is where in handles.loans it was last added.
	latestLoan int
	// call is 0 for an own. For a borrow it is one more than the place, in handles.calls, of the one that must drop it.
	call uint32
}

// A table has the handles of one of the instances in a component. The first has the index 1.
type table struct {
	entries []handle
	free    []uint32
}

type handles struct {
	tables []table
	// count is the entries of all tables, in use or not.
	count int
	// calls has those in progress that were given borrows, and loans what their callers have lent.
	calls []borrower
	loans []loan
	// taken has the host's resources that it has read from values which it is still reading.
	taken []handle
}

// keepTaken notes that the host has done with reading.
func (h *handles) keepTaken() {
	clear(h.taken)
	h.taken = h.taken[:0]
}

// dropTaken is for a call that has ended with the panic p.
func (inst *Instance) dropTaken(p any) {
	defer inst.handles.keepTaken()
	if f, _ := p.(failure); f.blame == blameGuest {
		for i := range inst.handles.taken {
			inst.dropValue(&inst.handles.taken[i])
		}
	}
}

type borrower struct{ firstLoan, borrows int }

type loan struct{ instance, index uint32 }

func (inst *Instance) addHandle(instance uint32, h handle) uint32 {
	t := &inst.handles.tables[instance]
	h.inUse = true
	inst.handles.keepTaken()
	if last := len(t.free) - 1; last >= 0 {
		index := t.free[last]
		t.entries[index-1], t.free = h, t.free[:last]
		return index
	}
	const most = 1<<28 - 1 // that the canonical ABI allows
	if limit := min(inst.limits.Handles, most); inst.handles.count >= limit {
		inst.dropValue(&h)
		pastLimit("the component has too many handles: the limit is %d", limit)
	}
	inst.handles.count++
	t.entries = append(t.entries, h)
	return uint32(len(t.entries))
}

// handle checks an index that a guest has given for a resource.
func (inst *Instance) handle(instance, index, resource uint32) *handle {
	entries := inst.handles.tables[instance].entries
	if uint64(index-1) >= uint64(len(entries)) || !entries[index-1].inUse {
		faultf("unknown handle index %d", index)
	}
	h := &entries[index-1]
	if h.resource != resource {
		faultf("handle index %d used with the wrong type: it is of another resource", index)
	}
	return h
}

func (inst *Instance) removeHandle(instance, index, resource uint32) handle {
	entry := inst.handle(instance, index, resource)
	if entry.loans > 0 {
		faultf("cannot remove handle index %d while it is borrowed", index)
	}
	t, h := &inst.handles.tables[instance], *entry
	*entry, t.free = handle{}, append(t.free, index)
	return h
}

func (inst *Instance) takeOwn(instance, index, resource uint32) handle {
	if inst.handle(instance, index, resource).call != 0 {
		faultf("handle index %d is a borrow, where an own is needed", index)
	}
	return inst.removeHandle(instance, index, resource)
}

// drop returns 1 for due if the guest's destructor is to be called with the representation.
func (inst *Instance) drop(instance, index, resource uint32) (representation, due uint32) {
	h := inst.removeHandle(instance, index, resource)
	switch {
	case h.call != 0:
		inst.handles.calls[h.call-1].borrows--
	case inst.linkage.resources[resource] == nil:
		return h.representation, 1
	}
	inst.dropValue(&h)
	return 0, 0
}

// dropValue drops what h stands for, if it owns a resource of the host's.
func (inst *Instance) dropValue(h *handle) {
	if d := inst.linkage.resources[h.resource]; h.inUse && h.call == 0 && d != nil && d.drop != nil {
		d.drop(h.value)
	}
}

// dropAll drops the host's resources that the guest owns, the latest first.
func (inst *Instance) dropAll() {
	for _, t := range inst.handles.tables {
		for i := len(t.entries) - 1; i >= 0; i-- {
			inst.dropValue(&t.entries[i])
		}
	}
	inst.handles = handles{}
}

func (h *handles) beginLoans() { h.calls = append(h.calls, borrower{firstLoan: len(h.loans)}) }

func (h *handles) endLoans() {
	call := h.calls[len(h.calls)-1]
	if call.borrows > 0 {
		faultf("a function has returned without dropping %d borrowed handles", call.borrows)
	}
	for _, l := range h.loans[call.firstLoan:] {
		h.tables[l.instance].entries[l.index-1].loans--
	}
	h.calls, h.loans = h.calls[:len(h.calls)-1], h.loans[:call.firstLoan]
}

// lend keeps a handle in place until the end of the latest call. One loan to a call is as good as many.
func (inst *Instance) lend(instance, index, resource uint32) handle {
	h, all := inst.handle(instance, index, resource), &inst.handles
	inThisCall := h.latestLoan >= all.calls[len(all.calls)-1].firstLoan && h.latestLoan < len(all.loans)
	if !inThisCall || all.loans[h.latestLoan] != (loan{instance, index}) {
		h.loans, h.latestLoan, all.loans = h.loans+1, len(all.loans), append(all.loans, loan{instance, index})
	}
	return handle{resource: resource, representation: h.representation, value: h.value}
}

// addBorrow gives the latest call a borrow. The instance that implements the resource gets its representation.
func (inst *Instance) addBorrow(instance uint32, h handle) uint32 {
	if r := &inst.component.manifest.Resources[h.resource]; r.Path == "" && r.Instance == instance {
		return h.representation
	}
	calls := inst.handles.calls
	calls[len(calls)-1].borrows++
	h.call = uint32(len(calls))
	return inst.addHandle(instance, h)
}

// A Resource is one that a guest implements, and the host owns. It can be passed to the instance that it came
// from: any number of times as a borrow, and once as an own. Otherwise it lasts until Drop, or as long as the instance.
type Resource struct {
	inst                     *Instance
	resource, representation uint32
	gone                     bool
	// lentTo is the last of the instance's calls that borrowed it.
	lentTo uint64
}

var errGone = errors.New("the resource has been dropped or given away")

// String returns the name of the resource's type.
func (r *Resource) String() string {
	return r.inst.component.manifest.Resources[r.resource].Identity.Name
}

// Drop runs the resource's destructor.
func (r *Resource) Drop(ctx context.Context) (err error) {
	if r == nil {
		return errGone
	}
	inst := r.inst
	if err := inst.enter(ctx); err != nil {
		return err
	}
	defer inst.leave(&err)
	if r.gone {
		err = errGone
	} else if destructor := inst.component.manifest.Resources[r.resource].Destructor; destructor != 0 {
		inst.store.Thread().Slots()[0] = uint64(r.representation)
		inst.run(exported[*vm.Func](inst.core, destructor))
	}
	r.gone, inst.entered = true, false
	return err
}

// checkResource says why v cannot be passed as a resource. Any value will do for one of the host's.
func (inst *Instance) checkResource(resource uint32, v Value) error {
	if inst.linkage.resources[resource] != nil {
		return nil
	}
	name := inst.component.manifest.Resources[resource].Identity.Name
	switch r, _ := v.(*Resource); {
	case r == nil:
		return fmt.Errorf("got %T, want a *Resource for %s", v, name)
	case r.inst != inst:
		return errors.New("the resource is of another instance")
	case r.resource != resource:
		return fmt.Errorf("got a resource of the type %v, want %s", r, name)
	case r.gone:
		return errGone
	}
	return nil
}
