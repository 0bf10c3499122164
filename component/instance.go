package component

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/facade"
	"github.com/pithwasm/pith/internal/vm"
)

// An Instance is a component with its state. One goroutine at a time can use it, and others get [pith.ErrBusy].
//
// A call that fails with a [*pith.Trap] may have left that state in any condition. So the component model
// allows no more, and they give [pith.ErrSpent].
type Instance struct {
	component *Component
	linkage   *linkage
	core      *vm.Instance
	store     *vm.Store
	limits    Limits

	// The store's lock guards all that follows.
	sides   []side
	handles handles
	// active is set during a call from the host. So is entered, which stays set if that fails.
	active, entered bool
	// untouched is set while the host sets arguments that have no handles, so that its mistake spoils nothing.
	untouched bool
	// inHost is set while the guest waits for the host.
	inHost bool
	// calls counts those from the host.
	calls uint64
	// room is what is left of Limits.ValueBytes in the present call.
	room uint64
	// words has flat values. One call from the host can be in progress, and inside it one to the host.
	words [numWords]uint64
}

// The places in Instance.words.
const (
	exportArgs   = 0
	exportResult = exportArgs + wit.MaxFlatParams
	importArgs   = exportResult + wit.MaxFlatResults
	importResult = importArgs + wit.MaxFlatParams + 1 // The last argument may be the result's address.
	numWords     = importResult + wit.MaxFlatResults
)

// Limits bounds what an instance can make the host hold, besides what [pith.Limits] does. A field that is
// zero has its default. Past a limit, the call fails with an error that matches [pith.ErrLimit].
type Limits struct {
	_ [0]func() // so that fields of any type can be added

	// Handles bounds those of all resources together. The default is 100,000.
	Handles int
	// ValueBytes bounds the Go memory for the arguments or the result of one call, which can be far more
	// than they take in the guest. The default is 1 GiB.
	ValueBytes uint64
}

// WithLimits sets the limits of a component's instance.
func WithLimits(l Limits) pith.InstanceOption { return pith.WithState(l) }

// Instantiate creates an instance, which must be closed, and runs the start functions of its core modules.
// The options are those of [pith.Image.Instantiate], and [WithLimits]. Imports that are missing or do not
// fit give a [*LinkError].
func (c *Component) Instantiate(ctx context.Context, imports *Imports, options ...pith.InstanceOption) (*Instance, error) {
	linkage, err := c.link(imports)
	if err != nil {
		return nil, err
	}
	inst := &Instance{component: c, linkage: linkage}
	core, err := c.image.Instantiate(ctx, &c.core, append(slices.Clip(options), pith.WithState(inst))...)
	if err != nil {
		return nil, err
	}
	inst.core, inst.store = (*vm.Instance)(core), (*vm.Store)(core.Store())
	inst.limits, _ = pith.State[Limits](core)
	inst.limits.Handles, inst.limits.ValueBytes = cmp.Or(inst.limits.Handles, 100_000), cmp.Or(inst.limits.ValueBytes, 1<<30)
	if err := inst.start(ctx); err != nil {
		return nil, errors.Join(err, core.Close())
	}
	return inst, nil
}

func (inst *Instance) start(ctx context.Context) (err error) {
	if err := inst.enter(ctx); err != nil {
		return err
	}
	defer inst.leave(&err)
	m := inst.component.manifest
	inst.handles.tables = make([]table, m.Instances)
	inst.store.OnFree(inst.dropAll)
	inst.sides = make([]side, len(m.Sides))
	for i, s := range m.Sides {
		inst.sides[i] = side{inst, s.Instance, s.Encoding, exported[*vm.Memory](inst.core, s.Memory), exported[*vm.Func](inst.core, s.Realloc)}
	}
	for _, b := range m.Branches {
		inst.addBranch(b)
	}
	if m.Start != 0 {
		inst.run(exported[*vm.Func](inst.core, m.Start))
	}
	inst.entered = false
	return nil
}

// exported returns the zero value for no export.
func exported[T vm.Extern](core *vm.Instance, e manifest.Export) (extern T) {
	if e != 0 {
		extern = core.ExportAt(int(e - 1)).(T)
	}
	return extern
}

func (inst *Instance) addBranch(b manifest.Branch) {
	config := vm.Branch{FirstImport: b.FirstImport, FirstTable: b.FirstTable, Tables: b.Tables, FirstElem: b.FirstElem, Elems: b.Elems}
	for _, e := range b.Funcs {
		config.Funcs = append(config.Funcs, exported[*vm.Func](inst.core, e))
	}
	for _, e := range b.Memories {
		config.Memories = append(config.Memories, exported[*vm.Memory](inst.core, e))
	}
	branch, err := inst.core.AddBranch(config)
	must(facade.Error(err))
	for _, e := range b.Entries {
		element, err := exported[*vm.Table](inst.core, inst.component.manifest.BranchTable).At(uint64(e.Slot))
		must(err)
		element[0], err = inst.store.FuncRef(exported[*vm.Func](branch, e.Func))
		must(err)
	}
}

// Core returns the instance of the one module that the component was made into. It has the component's store,
// state and call counts. Its exports are not for the host.
func (inst *Instance) Core() *pith.Instance { return (*pith.Instance)(inst.core) }

// Close is [pith.Instance.Close]. When the store is freed, the host's resources that the guest still owns are dropped.
func (inst *Instance) Close() error { return inst.Core().Close() }

// Func returns the exported function with that name, or nil if there is none.
func (inst *Instance) Func(name string) *Func {
	lift, ok := inst.component.exports.get(name)
	if !ok {
		return nil
	}
	return &Func{inst, lift, exported[*vm.Func](inst.core, lift.Func), exported[*vm.Func](inst.core, lift.PostReturn)}
}

// Call calls the exported function with that name, as [Func.Call] does.
func (inst *Instance) Call(ctx context.Context, name string, args ...Value) (Value, error) {
	f := inst.Func(name)
	if f == nil {
		return nil, fmt.Errorf("the component exports no function named %q", name)
	}
	return f.Call(ctx, args...)
}
