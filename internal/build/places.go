package build

import (
	"github.com/pithwasm/pith/internal/wasm"
)

func (s moduleSource) BodyStarts() []wasm.CodeOffset {
	starts := make([]wasm.CodeOffset, s.module().Imported[wasm.ExternFunc], len(s.module().Funcs))
	for _, body := range s.module().Bodies {
		starts = append(starts, body.Start)
	}
	return starts
}

func (s moduleSource) StackBottom() (uint64, bool) { return s.stackBottom() }

// searchedCode is how much of a module's code findStackBottom reads, from its end. A linker keeps the order of
// its inputs, so the last functions are those that use the last variables.
const searchedCode = 512 << 10

// findStackBottom returns the end of what is known to lie below the stack: data segments, and variables that
// the code loads from a constant address. No section tells of those that start out as zeros.
func findStackBottom(m *wasm.Module) (uint64, bool) {
	pointer := m.Imported[wasm.ExternGlobal]
	if int(pointer) == len(m.Globals) || len(m.Memories) == 0 {
		return 0, false
	}
	top, ok := m.Globals[pointer].StackTop()
	if !ok {
		return 0, false
	}
	search := stackSearch{pointer: pointer, top: top}
	var r wasm.Reader
	for _, d := range m.Datas {
		r.ResetExpr(d.Offset)
		if in, err := r.Next(); err == nil && d.Mode == wasm.Active && d.Memory == 0 && isConstant(in) {
			search.addStatic(in.Imm, uint64(len(d.Bytes)))
		}
	}
	for f, read := len(m.Funcs)-1, 0; f >= int(m.Imported[wasm.ExternFunc]) && read < searchedCode; f-- {
		if r.ResetBody(m, wasm.FuncIndex(f)) == nil {
			search.addCode(&r)
		}
		body := m.Body(wasm.FuncIndex(f))
		read += int(body.End - body.Start)
	}
	if !search.makesFrames && m.Names().Globals.Name(pointer) != "__stack_pointer" {
		return 0, false
	}
	return search.bottom, true
}

type stackSearch struct {
	pointer     uint32 // the global
	top, bottom uint64
	// makesFrames is set once code is seen to take an aligned size from the global.
	makesFrames bool
}

func isConstant(in *wasm.Instr) bool { return in.Op == wasm.OpI32Const || in.Op == wasm.OpI64Const }

func (s *stackSearch) addStatic(address, size uint64) {
	if address < s.top && size != 0 && size < s.top-address {
		s.bottom = max(s.bottom, address+size)
	}
}

func (s *stackSearch) addCode(r *wasm.Reader) {
	var constant uint64
	var afterPointer, afterConstant, afterBoth bool
	for r.More() {
		in, err := r.Next()
		if err != nil {
			return
		}
		if afterConstant && in.Op.AccessSize() > 0 && !in.Op.IsSIMD() && in.Index == 0 {
			if _, result, _ := in.Op.Signature(); result.Kind != 0 { // Before a store, the constant is the value.
				s.addStatic(constant+in.Imm, uint64(in.Op.AccessSize()))
			}
		}
		if afterBoth && (in.Op == wasm.OpI32Sub || in.Op == wasm.OpI64Sub) && constant%wasm.StackAlign == 0 {
			s.makesFrames = true
		}
		afterConstant, constant = isConstant(in), in.Imm
		afterBoth, afterPointer = afterPointer && afterConstant, in.Op == wasm.OpGlobalGet && in.Index == s.pointer
	}
}
