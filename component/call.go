package component

import (
	"context"
	"errors"
	"fmt"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/facade"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/exec"
)

// A Func is a function that an instance exports.
type Func struct {
	inst             *Instance
	lift             *manifest.Lift
	core, postReturn *vm.Func
}

var errNoFunc = errors.New("the component exports no such function")

// Type returns the function's type. That of a nil Func is the zero Type.
func (f *Func) Type() Type {
	if f == nil {
		return Type{}
	}
	return Type{f.lift.Type}
}

// Call calls the function, and returns its result, or nil if it has none. Arguments that are not of its
// parameters' types give an error, and change nothing. Traps and contexts are as for [pith.Func.Call].
func (f *Func) Call(ctx context.Context, args ...Value) (result Value, err error) {
	if f == nil {
		return nil, errNoFunc
	}
	params := f.lift.Type.Fields
	if len(args) != len(params) {
		return nil, fmt.Errorf("%s takes %d arguments, not %d", f.lift.Path, len(params), len(args))
	}
	for i, p := range params {
		if err := f.inst.check(p.Type, args[i]); err != nil {
			return nil, fmt.Errorf("the argument %s of %s: %w", p.Name, f.lift.Path, err)
		}
	}
	err = f.CallTyped(ctx, func(out Out) { out.setFields(args) }, func(in In) { result = in.Value() })
	if err != nil {
		return nil, err
	}
	return result, nil
}

// CallTyped is like Call, but allocates nothing itself. First args sets the arguments, which are the fields of
// its Out. Then the guest runs, and result reads what it has returned. Either may be nil if it has nothing to do.
func (f *Func) CallTyped(ctx context.Context, args func(Out), result func(In)) (err error) {
	switch {
	case f == nil:
		return errNoFunc
	case f.core == nil:
		return fmt.Errorf("%w: %s is one of the component's imports, which the host can call itself", errors.ErrUnsupported, f.lift.Path)
	case args == nil && len(f.lift.Type.Fields) > 0:
		return fmt.Errorf("%s takes arguments", f.lift.Path)
	}
	inst, t := f.inst, f.lift.Type
	if err := inst.enter(ctx); err != nil {
		return err
	}
	defer inst.leave(&err)
	s, slots := &inst.sides[f.lift.Side], inst.store.Thread().Slots()
	lends := t.Traits&wit.HasBorrow != 0
	if lends {
		inst.handles.beginLoans()
	}
	if args != nil {
		inst.untouched = t.Traits&wit.HasResource == 0
		flat := s.setArguments(t, args)
		inst.untouched = false
		copy(slots[:], flat)
	}
	inst.run(f.core)
	inst.words[exportResult], inst.room = slots[0], inst.limits.ValueBytes
	if lends {
		inst.handles.endLoans()
	}
	in := In{s, t.Elem, exportResult, true}
	if t.ResultInMemory() {
		in.at, in.flat = s.pointee(exportResult, t.Elem), false
	}
	if result != nil {
		result(in)
		inst.handles.keepTaken()
	}
	if f.postReturn != nil {
		slots[0] = inst.words[exportResult]
		inst.run(f.postReturn)
	}
	inst.entered = false
	return nil
}

// setArguments returns the core arguments of a function of type t.
func (s *side) setArguments(t *wit.Type, args func(Out)) []uint64 {
	words := s.inst.words[exportArgs:]
	if t.ParamsInMemory() {
		address := s.allocate(t.Align, t.Size)
		args(Out{s, t, address, false})
		words[0] = uint64(address)
		return words[:1]
	}
	words = words[:len(t.Flat)]
	clear(words)
	args(Out{s, t, exportArgs, true})
	return words
}

var (
	errReentered = errors.New(manifest.CannotEnter.String())
	errSpent     = fmt.Errorf("an earlier call of the component has failed: %w", pith.ErrSpent)
)

// enter begins a call from the host. Unless it fails, leave must be deferred.
func (inst *Instance) enter(ctx context.Context) error {
	thread := inst.store.Thread()
	if err := thread.Begin(ctx); err != nil {
		return err
	}
	if inst.entered {
		defer thread.End()
		if inst.active {
			return errReentered
		}
		return errSpent
	}
	inst.entered, inst.active, inst.room = true, true, inst.limits.ValueBytes
	inst.calls++
	return nil
}

// leave ends the call, with the error of any failure.
func (inst *Instance) leave(err *error) {
	var p any
	if inst.entered {
		p = recover()
		inst.dropTaken(p)
	}
	f, _ := p.(failure)
	if f.blame == blameHost && inst.untouched {
		inst.entered = false
	}
	inst.active, inst.untouched = false, false
	inst.store.Thread().End()
	if f.blame == blameGuest {
		*err = &pith.Trap{Kind: pith.TrapHostError, Err: f.error}
	} else if p != nil {
		*err = failureOf(p)
	}
}

// run calls a core function with the arguments in the thread's slots.
func (inst *Instance) run(f *vm.Func) {
	if err := inst.store.Run(f); err != nil {
		must(facade.Error(err))
	}
}

// ErrABI is what the Err of a [*pith.Trap] matches if a guest has broken the rules of the canonical ABI, as by
// giving a pointer, a length or a handle that is not right.
var ErrABI = errors.New("the guest broke the canonical ABI")

type abiError string

func (e abiError) Error() string      { return string(e) }
func (abiError) Is(target error) bool { return target == ErrABI }

// A failure is the panic that ends a call. It may pass through the host's code, which then never sees a wrong value.
type failure struct {
	error
	blame blame
}

// blame says whose fault an error is, unless it has come from the runtime.
type blame uint8

const (
	blameGuest blame = iota + 1
	blameHost
)

func failureOf(p any) error {
	f, ok := p.(failure)
	if !ok {
		panic(p)
	}
	return f.error
}

func must(err error) {
	if err != nil {
		panic(failure{error: err})
	}
}

func fault(f manifest.Fault) { faultf("%v", f) }

func faultf(format string, args ...any) {
	panic(failure{abiError(fmt.Sprintf(format, args...)), blameGuest})
}

func pastLimit(format string, args ...any) {
	panic(failure{fmt.Errorf("%w: %s", pith.ErrLimit, fmt.Sprintf(format, args...)), blameGuest})
}

// misuse ends the call for a mistake of the host's.
func misuse(format string, args ...any) { mustBeValid(fmt.Errorf(format, args...)) }

func mustBeValid(err error) {
	if err != nil {
		panic(failure{err, blameHost})
	}
}

// spendFuel charges for work that the runtime does in place of the guest's code.
func (inst *Instance) spendFuel(cost uint64) {
	if !inst.component.countsFuel {
		return
	}
	thread := inst.store.Thread()
	left := thread.Fuel()
	thread.SetFuel(left - min(left, cost))
	if cost > left {
		must(exec.TrapError(abi.TrapOutOfFuel))
	}
}
