package vm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/wasm"
)

// Spawn says what a new thread is to do.
type Spawn struct {
	// Entry is the export that it calls, with its ID and Argument.
	Entry    string
	Argument uint32
	// Most is how many threads a program may have besides its first. Failed is called if one of them ends
	// them all, on any goroutine. Only a program's first spawn sets those.
	Most   int
	Failed func()
}

// Spawn starts a thread with a new instance of the same module, which has the same imports and state. It is
// for a host function that the instance has called. An error that matches limit.Err is one for the guest to handle.
func (inst *Instance) Spawn(c Spawn) (id exec.ID, err error) {
	defer func() { inst.store.thread.NoteGrowth(exec.ThreadGrowth, 1, err) }()
	if c.Most == 0 {
		return 0, &limit.Error{Resource: limit.Threads, Wanted: 1}
	}
	if err := inst.checkSpawn(c.Entry); err != nil {
		return 0, err
	}
	t := inst.store.teamFor(&c)
	s, err := t.newMember()
	if err != nil {
		return 0, err
	}
	s.stress = inst.store.stress
	twin, err := s.Instantiate(t.ctx, inst.module, InstanceConfig{State: inst.state, twinOf: inst})
	if err == nil {
		err = s.thread.EnsureStack()
	}
	if err != nil {
		t.leave(s, nil)
		return 0, err
	}
	id = s.thread.ID()
	go twin.runThread(t, &c)
	return id, nil
}

func (inst *Instance) checkSpawn(entry string) error {
	f, _ := inst.Export(entry).(*Func)
	if f == nil || !slices.Equal(f.typ.Params, []wasm.ValType{wasm.I32, wasm.I32}) || len(f.typ.Results) != 0 {
		return fmt.Errorf("cannot spawn a thread: the module must export a function %s(i32, i32)", entry)
	}
	for i, extern := range inst.imports {
		if im := &inst.module.program.Imports[i]; extern.Store() != nil {
			return fmt.Errorf("cannot spawn a thread: import %q from %q belongs to one store, and only host functions and shared memories serve several", im.Name, im.Module)
		}
	}
	if !slices.ContainsFunc(inst.imports, func(e Extern) bool { _, ok := e.(*Memory); return ok }) {
		return errors.New("cannot spawn a thread: the module must import a shared memory; link it with --import-memory --shared-memory")
	}
	return nil
}

// runThread is the goroutine of a spawned thread. A panic of a host function ends the process, as on any goroutine.
func (inst *Instance) runThread(t *team, c *Spawn) {
	s, err := inst.store, errors.New("a host function has ended the goroutine of a thread")
	defer func() {
		inst.reportCallCounts()
		t.leave(s, err)
	}()
	err = inst.callEntry(t, c)
}

func (inst *Instance) callEntry(t *team, c *Spawn) error {
	s := inst.store
	if err := s.thread.Begin(t.ctx); err != nil {
		return err
	}
	defer s.thread.End()
	defer s.thread.ReturnFuel()
	if err := inst.start(); err != nil {
		return err
	}
	slots := s.thread.Slots()
	slots[0], slots[1] = uint64(s.thread.ID()), uint64(c.Argument)
	return s.Run(inst.Export(c.Entry).(*Func))
}
