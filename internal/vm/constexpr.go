package vm

import (
	"encoding/binary"
	"fmt"

	"github.com/pithwasm/pith/internal/wasm"
)

// evaluate returns the value of a valid constant expression, zero-extended. An absent one is null.
func (b *builder) evaluate(expr wasm.ConstExpr) (Bits, error) {
	stack := make([]Bits, 1, 4)
	for b.reader.ResetExpr(expr); b.reader.More(); {
		in, err := b.reader.Next()
		if err != nil {
			return Bits{}, fmt.Errorf("the image has a damaged constant expression: %w", err)
		}
		var value Bits
		switch in.Op {
		case wasm.OpEnd:
			continue
		case wasm.OpRefNull:
		case wasm.OpI32Const, wasm.OpI64Const, wasm.OpF32Const, wasm.OpF64Const:
			value[0] = in.Imm
		case wasm.OpV128Const:
			value = Bits{binary.LittleEndian.Uint64(in.V128[:8]), binary.LittleEndian.Uint64(in.V128[8:])}
		case wasm.OpRefFunc:
			value[0] = addressOf(b.function(wasm.FuncIndex(in.Index)))
		case wasm.OpGlobalGet:
			value = b.globals[in.Index].Get()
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

var constOperators = map[wasm.Opcode]func(x, y uint64) uint64{
	wasm.OpI32Add: func(x, y uint64) uint64 { return uint64(uint32(x + y)) },
	wasm.OpI32Sub: func(x, y uint64) uint64 { return uint64(uint32(x - y)) },
	wasm.OpI32Mul: func(x, y uint64) uint64 { return uint64(uint32(x * y)) },
	wasm.OpI64Add: func(x, y uint64) uint64 { return x + y },
	wasm.OpI64Sub: func(x, y uint64) uint64 { return x - y },
	wasm.OpI64Mul: func(x, y uint64) uint64 { return x * y },
}
