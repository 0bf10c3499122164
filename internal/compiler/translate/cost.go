package translate

import (
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/wasm"
)

// This file says what each instruction costs in fuel, and where fuel is checked. docs/fuel.md promises both.

// fuel is an amount that the bytes of one body can stand for.
type fuel int32

const (
	// entryCost is that of entering a function.
	entryCost fuel = 1
	// maxShortLength is the longest constant length that a bulk instruction pays for without a check.
	maxShortLength = 128
	// maxLength is the most that a length costs, so that a count cannot overflow.
	maxLength = 1 << 62
)

// flow is what an instruction does to control, as far as fuel cares.
type flow uint8

const (
	goesOn flow = iota
	opensBlock
	opensLoop
	opensIf
	// startsArm is an else or a catch.
	startsArm
	closes
	jumps
	forks
	// calls is for whatever needs an exact count and then goes on, and bulk for that if it pays by length too.
	calls
	bulk
	leaves
	fails
)

// A tariff is what an instruction costs, and whether it checks that all has been paid before it runs.
type tariff struct {
	cost   fuel
	flow   flow
	checks bool
}

func tariffOf(p *plan.Plan, in *wasm.Instr) tariff {
	switch in.Op {
	case wasm.OpNop, wasm.OpDrop:
		return tariff{}
	case wasm.OpBlock:
		return tariff{flow: opensBlock}
	case wasm.OpLoop:
		return tariff{flow: opensLoop}
	case wasm.OpElse, wasm.OpCatch, wasm.OpCatchAll:
		return tariff{flow: startsArm}
	case wasm.OpEnd, wasm.OpDelegate:
		return tariff{flow: closes}
	case wasm.OpReturn:
		return tariff{flow: leaves}
	case wasm.OpUnreachable:
		return tariff{flow: fails}
	case wasm.OpIf:
		return tariff{cost: 1, flow: opensIf}
	case wasm.OpTry, wasm.OpTryTable:
		return tariff{cost: 1, flow: opensBlock}
	case wasm.OpBr, wasm.OpBrTable:
		return tariff{cost: 1, flow: jumps}
	case wasm.OpBrIf, wasm.OpBrOnNull, wasm.OpBrOnNonNull, wasm.OpBrOnCast, wasm.OpBrOnCastFail:
		return tariff{cost: 1, flow: forks}
	case wasm.OpCall:
		if p.Funcs[in.Index].NoReturn {
			return tariff{cost: 1, flow: fails}
		}
		return tariff{1, calls, p.Module.IsImportedFunc(wasm.FuncIndex(in.Index))}
	case wasm.OpCallIndirect:
		return tariff{1, calls, p.Tables[in.Index2].MayHoldImports}
	case wasm.OpCallRef, wasm.OpResume, wasm.OpResumeThrow, wasm.OpResumeThrowRef, wasm.OpSuspend, wasm.OpSwitch:
		return tariff{1, calls, true}
	case wasm.OpReturnCall:
		return tariff{1, leaves, p.Module.IsImportedFunc(wasm.FuncIndex(in.Index))}
	case wasm.OpReturnCallIndirect, wasm.OpReturnCallRef:
		return tariff{1, leaves, true}
	case wasm.OpThrow, wasm.OpThrowRef, wasm.OpRethrow:
		return tariff{1, fails, true}
	case wasm.OpMemoryCopy, wasm.OpMemoryFill, wasm.OpMemoryInit,
		wasm.OpTableCopy, wasm.OpTableFill, wasm.OpTableInit, wasm.OpTableGrow,
		wasm.OpArrayNew, wasm.OpArrayNewDefault, wasm.OpArrayNewData, wasm.OpArrayNewElem,
		wasm.OpArrayCopy, wasm.OpArrayFill, wasm.OpArrayInitData, wasm.OpArrayInitElem:
		return tariff{1, bulk, true} // The length is the last operand of each.
	}
	return tariff{cost: 1}
}
