package translate

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// numeric translates in if it is scalar arithmetic, a comparison or a conversion.
func (t *Translator) numeric(in *wasm.Instr) bool {
	if in.Op == wasm.OpI32Eqz || in.Op == wasm.OpI64Eqz || in.Op == wasm.OpRefIsNull {
		t.push(t.isZero(t.pop()))
		return true
	}
	row := numericOps[in.Op]
	if row.op == ir.OpInvalid {
		return false
	}
	if t.plan.CanonicalNaNs {
		t.apply(in.Op, ir.Inst{Op: row.op, Aux: row.aux, Flags: row.flags})
		return true
	}
	params, result, _ := in.Op.Signature()
	x, y := t.pop(), ir.None
	if len(params) == 2 {
		x, y = t.pop(), x
	}
	v, inst := t.start(row.op, t.irType(result), x, y)
	inst.Aux, inst.Flags = row.aux, row.flags
	t.push(v)
	return true
}

// apply emits inst with the operands and the result that op has.
func (t *Translator) apply(op wasm.Opcode, inst ir.Inst) {
	params, result, _ := op.Signature()
	copy(inst.Args[:], t.popN(len(params)))
	inst.Type = t.irType(result)
	if t.plan.CanonicalNaNs {
		t.push(t.canonical(op, inst))
	} else {
		t.push(t.emit(inst))
	}
}

var numericOps = [wasm.NumOpcodes]struct {
	op    ir.Op
	aux   uint8
	flags ir.Flags
}{
	wasm.OpI32Eq:     {op: ir.OpCompare, aux: uint8(ir.Eq)},
	wasm.OpI32Ne:     {op: ir.OpCompare, aux: uint8(ir.Ne)},
	wasm.OpI32LtS:    {op: ir.OpCompare, aux: uint8(ir.LtS)},
	wasm.OpI32LtU:    {op: ir.OpCompare, aux: uint8(ir.LtU)},
	wasm.OpI32GtS:    {op: ir.OpCompare, aux: uint8(ir.GtS)},
	wasm.OpI32GtU:    {op: ir.OpCompare, aux: uint8(ir.GtU)},
	wasm.OpI32LeS:    {op: ir.OpCompare, aux: uint8(ir.LeS)},
	wasm.OpI32LeU:    {op: ir.OpCompare, aux: uint8(ir.LeU)},
	wasm.OpI32GeS:    {op: ir.OpCompare, aux: uint8(ir.GeS)},
	wasm.OpI32GeU:    {op: ir.OpCompare, aux: uint8(ir.GeU)},
	wasm.OpI32Clz:    {op: ir.OpClz},
	wasm.OpI32Ctz:    {op: ir.OpCtz},
	wasm.OpI32Popcnt: {op: ir.OpPopcnt},
	wasm.OpI32Add:    {op: ir.OpAdd},
	wasm.OpI32Sub:    {op: ir.OpSub},
	wasm.OpI32Mul:    {op: ir.OpMul},
	wasm.OpI32DivS:   {op: ir.OpDivS},
	wasm.OpI32DivU:   {op: ir.OpDivU},
	wasm.OpI32RemS:   {op: ir.OpRemS},
	wasm.OpI32RemU:   {op: ir.OpRemU},
	wasm.OpI32And:    {op: ir.OpAnd},
	wasm.OpI32Or:     {op: ir.OpOr},
	wasm.OpI32Xor:    {op: ir.OpXor},
	wasm.OpI32Shl:    {op: ir.OpShl},
	wasm.OpI32ShrS:   {op: ir.OpShrS},
	wasm.OpI32ShrU:   {op: ir.OpShrU},
	wasm.OpI32Rotl:   {op: ir.OpRotl},
	wasm.OpI32Rotr:   {op: ir.OpRotr},

	wasm.OpI64Eq:     {op: ir.OpCompare, aux: uint8(ir.Eq)},
	wasm.OpI64Ne:     {op: ir.OpCompare, aux: uint8(ir.Ne)},
	wasm.OpI64LtS:    {op: ir.OpCompare, aux: uint8(ir.LtS)},
	wasm.OpI64LtU:    {op: ir.OpCompare, aux: uint8(ir.LtU)},
	wasm.OpI64GtS:    {op: ir.OpCompare, aux: uint8(ir.GtS)},
	wasm.OpI64GtU:    {op: ir.OpCompare, aux: uint8(ir.GtU)},
	wasm.OpI64LeS:    {op: ir.OpCompare, aux: uint8(ir.LeS)},
	wasm.OpI64LeU:    {op: ir.OpCompare, aux: uint8(ir.LeU)},
	wasm.OpI64GeS:    {op: ir.OpCompare, aux: uint8(ir.GeS)},
	wasm.OpI64GeU:    {op: ir.OpCompare, aux: uint8(ir.GeU)},
	wasm.OpI64Clz:    {op: ir.OpClz},
	wasm.OpI64Ctz:    {op: ir.OpCtz},
	wasm.OpI64Popcnt: {op: ir.OpPopcnt},
	wasm.OpI64Add:    {op: ir.OpAdd},
	wasm.OpI64Sub:    {op: ir.OpSub},
	wasm.OpI64Mul:    {op: ir.OpMul},
	wasm.OpI64DivS:   {op: ir.OpDivS},
	wasm.OpI64DivU:   {op: ir.OpDivU},
	wasm.OpI64RemS:   {op: ir.OpRemS},
	wasm.OpI64RemU:   {op: ir.OpRemU},
	wasm.OpI64And:    {op: ir.OpAnd},
	wasm.OpI64Or:     {op: ir.OpOr},
	wasm.OpI64Xor:    {op: ir.OpXor},
	wasm.OpI64Shl:    {op: ir.OpShl},
	wasm.OpI64ShrS:   {op: ir.OpShrS},
	wasm.OpI64ShrU:   {op: ir.OpShrU},
	wasm.OpI64Rotl:   {op: ir.OpRotl},
	wasm.OpI64Rotr:   {op: ir.OpRotr},

	wasm.OpF32Eq:       {op: ir.OpCompare, aux: uint8(ir.FEq)},
	wasm.OpF32Ne:       {op: ir.OpCompare, aux: uint8(ir.FNe)},
	wasm.OpF32Lt:       {op: ir.OpCompare, aux: uint8(ir.FLt)},
	wasm.OpF32Gt:       {op: ir.OpCompare, aux: uint8(ir.FGt)},
	wasm.OpF32Le:       {op: ir.OpCompare, aux: uint8(ir.FLe)},
	wasm.OpF32Ge:       {op: ir.OpCompare, aux: uint8(ir.FGe)},
	wasm.OpF32Abs:      {op: ir.OpFAbs},
	wasm.OpF32Neg:      {op: ir.OpFNeg},
	wasm.OpF32Ceil:     {op: ir.OpFCeil},
	wasm.OpF32Floor:    {op: ir.OpFFloor},
	wasm.OpF32Trunc:    {op: ir.OpFTrunc},
	wasm.OpF32Nearest:  {op: ir.OpFNearest},
	wasm.OpF32Sqrt:     {op: ir.OpFSqrt},
	wasm.OpF32Add:      {op: ir.OpFAdd},
	wasm.OpF32Sub:      {op: ir.OpFSub},
	wasm.OpF32Mul:      {op: ir.OpFMul},
	wasm.OpF32Div:      {op: ir.OpFDiv},
	wasm.OpF32Min:      {op: ir.OpFMin},
	wasm.OpF32Max:      {op: ir.OpFMax},
	wasm.OpF32Copysign: {op: ir.OpFCopySign},

	wasm.OpF64Eq:       {op: ir.OpCompare, aux: uint8(ir.FEq)},
	wasm.OpF64Ne:       {op: ir.OpCompare, aux: uint8(ir.FNe)},
	wasm.OpF64Lt:       {op: ir.OpCompare, aux: uint8(ir.FLt)},
	wasm.OpF64Gt:       {op: ir.OpCompare, aux: uint8(ir.FGt)},
	wasm.OpF64Le:       {op: ir.OpCompare, aux: uint8(ir.FLe)},
	wasm.OpF64Ge:       {op: ir.OpCompare, aux: uint8(ir.FGe)},
	wasm.OpF64Abs:      {op: ir.OpFAbs},
	wasm.OpF64Neg:      {op: ir.OpFNeg},
	wasm.OpF64Ceil:     {op: ir.OpFCeil},
	wasm.OpF64Floor:    {op: ir.OpFFloor},
	wasm.OpF64Trunc:    {op: ir.OpFTrunc},
	wasm.OpF64Nearest:  {op: ir.OpFNearest},
	wasm.OpF64Sqrt:     {op: ir.OpFSqrt},
	wasm.OpF64Add:      {op: ir.OpFAdd},
	wasm.OpF64Sub:      {op: ir.OpFSub},
	wasm.OpF64Mul:      {op: ir.OpFMul},
	wasm.OpF64Div:      {op: ir.OpFDiv},
	wasm.OpF64Min:      {op: ir.OpFMin},
	wasm.OpF64Max:      {op: ir.OpFMax},
	wasm.OpF64Copysign: {op: ir.OpFCopySign},

	wasm.OpI32WrapI64:        {op: ir.OpWrap},
	wasm.OpI64ExtendI32U:     {op: ir.OpZeroExtend},
	wasm.OpI64ExtendI32S:     {op: ir.OpSignExtend, aux: 4},
	wasm.OpI32Extend8S:       {op: ir.OpSignExtend, aux: 1},
	wasm.OpI32Extend16S:      {op: ir.OpSignExtend, aux: 2},
	wasm.OpI64Extend8S:       {op: ir.OpSignExtend, aux: 1},
	wasm.OpI64Extend16S:      {op: ir.OpSignExtend, aux: 2},
	wasm.OpI64Extend32S:      {op: ir.OpSignExtend, aux: 4},
	wasm.OpF32DemoteF64:      {op: ir.OpFResize},
	wasm.OpF64PromoteF32:     {op: ir.OpFResize},
	wasm.OpI32ReinterpretF32: {op: ir.OpBitcast},
	wasm.OpF32ReinterpretI32: {op: ir.OpBitcast},
	wasm.OpI64ReinterpretF64: {op: ir.OpBitcast},
	wasm.OpF64ReinterpretI64: {op: ir.OpBitcast},

	wasm.OpF32ConvertI32S:  {op: ir.OpConvert, flags: ir.Signed},
	wasm.OpI32TruncF32S:    {op: ir.OpTrunc, flags: ir.Signed},
	wasm.OpI32TruncSatF32S: {op: ir.OpTrunc, flags: ir.Saturate | ir.Signed | ir.Safe},
	wasm.OpF32ConvertI32U:  {op: ir.OpConvert},
	wasm.OpI32TruncF32U:    {op: ir.OpTrunc},
	wasm.OpI32TruncSatF32U: {op: ir.OpTrunc, flags: ir.Saturate | ir.Safe},
	wasm.OpF64ConvertI32S:  {op: ir.OpConvert, flags: ir.Signed},
	wasm.OpI32TruncF64S:    {op: ir.OpTrunc, flags: ir.Signed},
	wasm.OpI32TruncSatF64S: {op: ir.OpTrunc, flags: ir.Saturate | ir.Signed | ir.Safe},
	wasm.OpF64ConvertI32U:  {op: ir.OpConvert},
	wasm.OpI32TruncF64U:    {op: ir.OpTrunc},
	wasm.OpI32TruncSatF64U: {op: ir.OpTrunc, flags: ir.Saturate | ir.Safe},
	wasm.OpF32ConvertI64S:  {op: ir.OpConvert, flags: ir.Signed},
	wasm.OpI64TruncF32S:    {op: ir.OpTrunc, flags: ir.Signed},
	wasm.OpI64TruncSatF32S: {op: ir.OpTrunc, flags: ir.Saturate | ir.Signed | ir.Safe},
	wasm.OpF32ConvertI64U:  {op: ir.OpConvert},
	wasm.OpI64TruncF32U:    {op: ir.OpTrunc},
	wasm.OpI64TruncSatF32U: {op: ir.OpTrunc, flags: ir.Saturate | ir.Safe},
	wasm.OpF64ConvertI64S:  {op: ir.OpConvert, flags: ir.Signed},
	wasm.OpI64TruncF64S:    {op: ir.OpTrunc, flags: ir.Signed},
	wasm.OpI64TruncSatF64S: {op: ir.OpTrunc, flags: ir.Saturate | ir.Signed | ir.Safe},
	wasm.OpF64ConvertI64U:  {op: ir.OpConvert},
	wasm.OpI64TruncF64U:    {op: ir.OpTrunc},
	wasm.OpI64TruncSatF64U: {op: ir.OpTrunc, flags: ir.Saturate | ir.Safe},
}
