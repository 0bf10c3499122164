package component

import (
	"fmt"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/exec"
)

// A coreImport does what an import of the module stands for. It takes its arguments from slots, and leaves its
// results there.
type coreImport func(inst *Instance, slots *exec.Slots) error

// defineCoreImports defines the module's imports: the intrinsics, the lowers, and then those that only branches use.
func (c *Component) defineCoreImports(imports []vm.Import) {
	for i, im := range imports {
		do := func(*Instance, *exec.Slots) error {
			return fmt.Errorf("internal error: the trunk has called the import %q of a branch", im.Name)
		}
		if lower := i - int(manifest.NumIntrinsics); lower < 0 {
			do = intrinsic(manifest.Intrinsic(i))
		} else if lower < len(c.manifest.Lowers) {
			do = lowered(lower, &c.manifest.Lowers[lower])
		}
		c.core.Define(im.Module, im.Name, (*pith.Func)(vm.NewHostFunc(*im.Type.Func, func(s *vm.Store) (err error) {
			inst, _ := pith.State[*Instance]((*pith.Instance)(s.Caller()))
			returned, wasInHost := false, inst.inHost
			inst.inHost = true
			defer func() {
				inst.inHost = wasInHost
				if returned {
					return
				}
				if p := recover(); p != nil {
					inst.dropTaken(p)
					err = failureOf(p)
				}
			}()
			err, returned = do(inst, s.Thread().Slots()), true
			return err
		})))
	}
}

// lowered returns the import by which the guest calls the host's function with that index.
func lowered(index int, lower *manifest.Lower) coreImport {
	t, params := lower.Type, len(lower.Type.Lowered().Params)
	return func(inst *Instance, slots *exec.Slots) error {
		s := &inst.sides[lower.Side]
		for i := range params {
			inst.words[importArgs+i] = slots[i]
		}
		inst.words[importResult], inst.room = 0, inst.limits.ValueBytes
		args, result := In{s, t, importArgs, true}, Out{s, t.Elem, importResult, true}
		if t.ParamsInMemory() {
			args.at, args.flat = s.pointee(importArgs, t), false
		}
		if t.ResultInMemory() {
			result.at, result.flat = s.pointee(importArgs+params-1, t.Elem), false
		}
		err := inst.linkage.funcs[index].call((*pith.Caller)(inst.store), args, result)
		inst.handles.keepTaken()
		slots[0] = inst.words[importResult]
		return err
	}
}

func intrinsic(i manifest.Intrinsic) coreImport {
	return func(inst *Instance, slots *exec.Slots) error {
		a, b, c, d := uint32(slots[0]), uint32(slots[1]), uint32(slots[2]), uint32(slots[3])
		var first, second uint32
		switch i {
		case manifest.Fail:
			fault(manifest.Fault(a))
		case manifest.ResourceNew:
			first = inst.addHandle(b, handle{resource: c, representation: a})
		case manifest.ResourceRep:
			first = inst.handle(b, a, c).representation
		case manifest.ResourceDrop:
			first, second = inst.drop(b, a, c)
		case manifest.PassOwn:
			first = inst.addHandle(c, inst.takeOwn(b, a, d))
		case manifest.PassBorrow:
			first = inst.addBorrow(c, inst.lend(b, a, d))
		case manifest.BeginLoans:
			inst.handles.beginLoans()
		case manifest.EndLoans:
			inst.handles.endLoans()
		case manifest.PassString:
			first, second = passString(&inst.sides[c], &inst.sides[d], a, b)
		}
		slots[0], slots[1] = uint64(first), uint64(second)
		return nil
	}
}
