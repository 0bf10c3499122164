package wasi_snapshot_preview1

import (
	"context"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/engine"
	"github.com/tetratelabs/wazero/sys"
)

// replacements are the functions that wazero lets a host configure further than Pith does, and exiting, which closes the module.
var replacements = map[string]api.GoModuleFunc{
	"clock_res_get": clockResGet, "clock_time_get": clockTimeGet, "sched_yield": schedYield, "proc_exit": procExit,
}

const (
	clockRealtime  = 0
	clockMonotonic = 1

	errnoSuccess = 0
	errnoFault   = 21
	errnoInval   = 28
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

func schedYield(_ context.Context, mod api.Module, stack []uint64) {
	engine.ModuleOf(mod).System.Osyield()
	stack[0] = errnoSuccess
}

func procExit(ctx context.Context, mod api.Module, stack []uint64) {
	code := uint32(stack[0])
	_ = mod.CloseWithExitCode(ctx, code) // The exit says more.
	panic(sys.NewExitError(code))
}
