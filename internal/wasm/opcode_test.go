package wasm

import "testing"

func TestOpcodesHaveNamesOfTheirOwn(t *testing.T) {
	twins := map[Opcode]Opcode{OpSelectTyped: OpSelect, OpRefTestNull: OpRefTest, OpRefCastNull: OpRefCast}
	named := map[string]Opcode{}
	for op := range NumOpcodes {
		name := operations[op].name
		if name == "" {
			continue
		}
		twin, isTwin := twins[op]
		if first, taken := named[name]; taken != isTwin || first != twin {
			t.Errorf("%v: the name is that of opcode %d, want %d", op, first, twin)
		}
		named[name] = op
		if op.IsSIMD() != (operations[op].feature&FeatureSIMD != 0) {
			t.Errorf("%v: IsSIMD is %v", op, op.IsSIMD())
		}
	}
}
