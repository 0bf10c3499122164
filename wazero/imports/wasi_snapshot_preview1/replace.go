package wasi_snapshot_preview1

import (
	"context"
	"encoding/binary"

	"github.com/pithwasm/pith"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/engine"
	"github.com/tetratelabs/wazero/sys"
)

// replacements are the functions that wazero lets a host configure further than Pith does, or that end otherwise there.
func replacements(piths *pith.Imports) map[string]api.GoModuleFunc {
	native := func(name string) engine.Native { return engine.Native{Func: piths.Func(ModuleName, name)} }
	return map[string]api.GoModuleFunc{
		"clock_res_get": clockResGet, "clock_time_get": clockTimeGet, "sched_yield": schedYield, "proc_exit": procExit,
		"poll_oneoff": pollOneoff(native("poll_oneoff")), "fd_readdir": fdReaddir(native("fd_readdir")),
	}
}

const (
	clockRealtime  = 0
	clockMonotonic = 1

	errnoSuccess = 0
	errnoBadf    = 8
	errnoFault   = 21
	errnoInval   = 28
	errnoNotdir  = 54
)

func put(mod api.Module, pointer, value uint64) (errno uint64) {
	if memory := mod.Memory(); memory == nil || !memory.WriteUint64Le(uint32(pointer), value) {
		return errnoFault
	}
	return errnoSuccess
}

func clockResGet(_ context.Context, mod api.Module, stack []uint64) {
	switch system := engine.ModuleOf(mod).System; uint32(stack[0]) {
	case clockRealtime:
		stack[0] = put(mod, stack[1], uint64(system.WalltimeResolution))
	case clockMonotonic:
		stack[0] = put(mod, stack[1], uint64(system.NanotimeResolution))
	default:
		stack[0] = errnoInval
	}
}

func clockTimeGet(_ context.Context, mod api.Module, stack []uint64) {
	switch system := engine.ModuleOf(mod).System; uint32(stack[0]) {
	case clockRealtime:
		sec, nsec := system.Walltime()
		stack[0] = put(mod, stack[2], uint64(sec*1e9+int64(nsec)))
	case clockMonotonic:
		stack[0] = put(mod, stack[2], uint64(system.Nanotime()))
	default:
		stack[0] = errnoInval
	}
}

// pollOneoff tells the System what kind of wait it is, and leaves the rest to Pith's function.
func pollOneoff(piths engine.Native) api.GoModuleFunc {
	return func(ctx context.Context, mod api.Module, stack []uint64) {
		engine.ModuleOf(mod).System.AwaitsInput.Store(subscribesToInput(mod.Memory(), uint32(stack[0]), uint32(stack[2])))
		piths.Call(ctx, mod, stack)
	}
}

func subscribesToInput(memory api.Memory, subscriptions, count uint32) bool {
	const (
		size, typeOffset, fdOffset = 48, 8, 16
		typeRead, stdin            = 1, 0
	)
	if memory == nil {
		return false
	}
	list, _ := memory.Read(subscriptions, count*size) // Pith's function refuses a bad list.
	for ; len(list) >= size; list = list[size:] {
		if list[typeOffset] == typeRead && binary.LittleEndian.Uint32(list[fdOffset:]) == stdin {
			return true
		}
	}
	return false
}

// fdReaddir gives wazero's errno for a file, which some guests look for.
func fdReaddir(piths engine.Native) api.GoModuleFunc {
	return func(ctx context.Context, mod api.Module, stack []uint64) {
		piths.Call(ctx, mod, stack)
		if stack[0] == errnoNotdir {
			stack[0] = errnoBadf
		}
	}
}

func schedYield(_ context.Context, mod api.Module, stack []uint64) {
	engine.ModuleOf(mod).System.Osyield()
	stack[0] = errnoSuccess
}

func procExit(ctx context.Context, mod api.Module, stack []uint64) {
	code := uint32(stack[0])
	_ = mod.CloseWithExitCode(ctx, code) // The exit says more.
	panic(sys.NewExitError(code))
}
