package vm

import (
	"encoding/binary"
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/wasm"
)

// evaluate returns the value of a valid constant expression, zero-extended. An absent one is null.
func (b *builder) evaluate(expr wasm.ConstExpr) (Bits, error) {
	stack := make([]Bits, 1, 4)
	for b.reader.ResetExpr(expr); b.reader.More(); {
		if b.store.thread.Pause() {
			return Bits{}, b.store.thread.Spent()
		}
		in, err := b.reader.Next()
		if err != nil {
			return Bits{}, fmt.Errorf("the image has a damaged constant expression: %w", err)
		}
		var value Bits
		switch in.Op {
		case wasm.OpEnd, wasm.OpAnyConvertExtern, wasm.OpExternConvertAny:
			continue
		case wasm.OpRefNull:
		case wasm.OpI32Const, wasm.OpI64Const, wasm.OpF32Const, wasm.OpF64Const:
			value[0] = in.Imm
		case wasm.OpV128Const:
			value = Bits{binary.LittleEndian.Uint64(in.V128[:8]), binary.LittleEndian.Uint64(in.V128[8:])}
		case wasm.OpRefFunc:
			value[0] = sys.AddressOf(b.function(wasm.FuncIndex(in.Index)))
		case wasm.OpGlobalGet:
			value = b.globals[in.Index].Get()
		case wasm.OpRefI31:
			value[0], stack = I31Ref(int32(stack[len(stack)-1][0])), stack[:len(stack)-1]
		case wasm.OpStructNew, wasm.OpStructNewDefault, wasm.OpArrayNew, wasm.OpArrayNewDefault, wasm.OpArrayNewFixed:
			ref, operands, err := b.construct(in, stack)
			if err != nil {
				return Bits{}, err
			}
			value[0], stack = uint64(ref), stack[:len(stack)-operands]
		default:
			operate, ok := constOperators[in.Op]
			if !ok {
				return Bits{}, fmt.Errorf("this version of Pith cannot evaluate %v in a constant expression", in.Op)
			}
			rest := len(stack) - 2
			value[0] = operate(stack[rest][0], stack[rest+1][0])
			stack = stack[:rest]
		}
		stack = append(stack, value)
	}
	return stack[len(stack)-1], nil
}

// construct makes an object, and says how many operands it has taken from the end of stack. It does
// not collect, so the stack need not be a root.
func (b *builder) construct(in *wasm.Instr, stack []Bits) (ref abi.Ref, operands int, err error) {
	s, t, last := b.store, b.module.types[in.Index], len(stack)-1
	switch in.Op {
	case wasm.OpArrayNewDefault:
		ref, err = s.make(t, uint32(stack[last][0]))
		return ref, 1, err
	case wasm.OpArrayNew:
		length := uint32(stack[last][0])
		if ref, err = s.make(t, length); err == nil {
			s.heap.Fill(ref, 0, length, stack[last-1])
		}
		return ref, 2, err
	case wasm.OpArrayNewFixed:
		operands = int(in.Index2)
	case wasm.OpStructNew:
		operands = len(t.Fields)
	}
	ref, err = s.makeWith(t, stack[len(stack)-operands:])
	return ref, operands, err
}

var constOperators = map[wasm.Opcode]func(x, y uint64) uint64{
	wasm.OpI32Add: func(x, y uint64) uint64 { return uint64(uint32(x + y)) },
	wasm.OpI32Sub: func(x, y uint64) uint64 { return uint64(uint32(x - y)) },
	wasm.OpI32Mul: func(x, y uint64) uint64 { return uint64(uint32(x * y)) },
	wasm.OpI64Add: func(x, y uint64) uint64 { return x + y },
	wasm.OpI64Sub: func(x, y uint64) uint64 { return x - y },
	wasm.OpI64Mul: func(x, y uint64) uint64 { return x * y },
}
