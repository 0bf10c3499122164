package vm

import (
	"errors"
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/vm/fiber"
	"github.com/pithwasm/pith/internal/wasm"
)

// This file has the services of stack switching. The switches themselves are native code.

// fiberError gives an error of package fiber its meaning here.
func fiberError(err error) error {
	if errors.Is(err, fiber.ErrOverflow) {
		return exec.TrapError(abi.TrapStackOverflow)
	}
	return fmt.Errorf("%w: %w", exec.TrapError(abi.TrapOutOfMemory), err)
}

func (inst *Instance) contNew(v *exec.Slots) error {
	s := inst.store
	s.thread.Fibers().Reclaim()
	if s.thread.Fibers().Pool.Due() {
		if err := s.heap.Collect(); err != nil {
			return err
		}
	}
	f, err := s.thread.Fibers().Pool.New(fiber.Start{Function: v[0], Return: v[1], PC: v[2], Context: inst.context})
	if err != nil {
		return fiberError(err)
	}
	v[0] = f.Address()
	return nil
}

// fiberOf returns the fiber of a continuation that can be used.
func (s *Store) fiberOf(k abi.Ref) (*fiber.Fiber, error) {
	if k == 0 {
		return nil, exec.TrapError(abi.TrapNullReference)
	}
	if *s.heap.Fiber(k) == 0 {
		return nil, exec.TrapError(abi.TrapConsumed)
	}
	return fiber.At(*s.heap.Fiber(k)), nil
}

func (inst *Instance) contBind(v *exec.Slots) error {
	s, old, k := inst.store, abi.Ref(v[0]), abi.Ref(v[0]>>32)
	f, err := s.fiberOf(old)
	if err != nil {
		return err
	}
	params, bound := inst.module.types[uint32(v[1])].Func.Params, v[1]>>32
	count := slotCountOf(params[:bound])
	if err := s.thread.Fibers().Pool.Bind(f, v[abi.ContValues:][:count]); err != nil {
		return fiberError(err)
	}
	*s.heap.Fiber(old), *s.heap.Fiber(k) = 0, f.Address()
	f.Context |= abi.FiberPending
	args := f.Bound
	args.Unbound = slotCountOf(params[bound:])
	slot := len(args.Slots) - count
	for _, t := range params[:bound] {
		if isTraced(t) {
			args.Refs = append(args.Refs, slot)
		}
		slot += exec.SlotCount(t)
	}
	return nil
}

func slotCountOf(types []wasm.ValType) (n int) {
	for _, t := range types {
		n += exec.SlotCount(t)
	}
	return n
}

func (inst *Instance) contThrow(v *exec.Slots) error {
	s := inst.store
	f, err := s.fiberOf(abi.Ref(v[0]))
	if err != nil {
		return err
	}
	f.Context |= abi.FiberPending
	return s.raise(&s.thread.Fibers().Throwing, inst.tags[v[1]], v[abi.ContValues:])
}

func (inst *Instance) contThrowRef(v *exec.Slots) error {
	s := inst.store
	f, err := s.fiberOf(abi.Ref(v[1]))
	if err != nil {
		return err
	}
	s.thread.Fibers().Throwing = abi.Ref(v[0])
	if v[0] == 0 {
		return exec.TrapError(abi.TrapNullReference)
	}
	f.Context |= abi.FiberPending
	return nil
}

func (inst *Instance) arrive(v *exec.Slots) error {
	s := inst.store
	f := s.thread.Fibers().Current()
	if args := f.Bound; args != nil {
		copy(v[len(args.Slots):], v[:args.Unbound])
		copy(v[:], args.Slots)
		s.thread.Fibers().Pool.Unbind(f)
	}
	if s.thread.Fibers().Throwing != 0 {
		s.thread.Thrown, s.thread.Fibers().Throwing = s.thread.Fibers().Throwing, 0
		return errThrown
	}
	return nil
}

func (inst *Instance) growStack(*exec.Slots) error {
	if err := inst.store.thread.Fibers().Grow(); err != nil {
		return fiberError(err)
	}
	return nil
}
