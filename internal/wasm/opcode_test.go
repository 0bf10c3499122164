package wasm

import "testing"

func TestOpcodesAreFoundByName(t *testing.T) {
	twins := map[Opcode]Opcode{OpSelectTyped: OpSelect, OpRefTestNull: OpRefTest, OpRefCastNull: OpRefCast}
	for op := range NumOpcodes {
		want, isTwin := twins[op]
		if !isTwin {
			want = op
		}
		got, ok := OpcodeByName(op.String())
		if assigned := operations[op].name != ""; ok != assigned || ok && got != want {
			t.Errorf("%v: got %d and %v, want %d", op, got, ok, want)
		}
		if op.IsSIMD() != (operations[op].feature&FeatureSIMD != 0) && ok {
			t.Errorf("%v: IsSIMD is %v", op, op.IsSIMD())
		}
	}
}
