package vm

import (
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
)

func TestAssemblyCodeKnowsTheLayoutOfExceptions(t *testing.T) {
	testenv.NeedRuntime(t)
	s := NewStore(Limits{})
	defer s.Close()
	tag, err := s.NewTag(wasm.FuncType{Params: []wasm.ValType{wasm.I32, wasm.V128, wasm.ExternRef, wasm.F32}})
	if err != nil {
		t.Fatal(err)
	}
	for field, want := range map[int]uint32{
		heap.ExceptionTag: exec.ExceptionTag, exceptionSerial: exec.ExceptionSerial, exceptionCalls: exec.ExceptionCalls, exceptionSlots: exec.ExceptionSlots,
		exceptionValues: exec.ExceptionValues, exceptionValues + 1: exec.ExceptionValues + 8,
		exceptionValues + 2: exec.ExceptionValues + 24, exceptionValues + 3: exec.ExceptionValues + 32,
	} {
		if got := tag.exception.Fields[field].Offset; got != want {
			t.Errorf("field %d is at %d, want %d", field, got, want)
		}
	}
}
