package wasm

import "math"

// Reader decodes the instructions of a function body or a constant expression. It checks their
// encoding, not their meaning. The zero value is ready for a Reset method, and a Reader that is
// reused stops allocating.
type Reader struct {
	// Locals is the body's local declarations, without the function's parameters.
	Locals []LocalRun

	cursor
	instr  Instr
	module *Module // nil in a constant expression
	fn     FuncIndex
	// renumber is nil unless the body is of a Part.
	renumber func(*Instr)
}

// ResetBody reads the local declarations of f, which must not be imported, and stops before its
// first instruction.
func (r *Reader) ResetBody(m *Module, f FuncIndex) error {
	body := m.Body(f)
	r.cursor = cursor{buf: m.Code[:body.End], pos: int(body.Start), base: m.CodeStart}
	r.module, r.fn, r.Locals, r.renumber = m, f, r.Locals[:0], nil
	if part := m.PartOf(f); part != nil {
		r.renumber = part.Renumber
	}
	var total uint64
	for range r.count("local declarations", math.MaxInt32) {
		start := r.pos
		run := LocalRun{Count: r.u32(), Type: r.valType()}
		total += uint64(run.Count)
		if total > MaxLocals {
			r.failAt(start, "too many locals: the limit is %d", MaxLocals)
		}
		if r.err != nil {
			break
		}
		if r.renumber != nil {
			r.instr = Instr{Op: OpRefNull, Type: run.Type}
			run.Type = r.renumbered().Type
		}
		r.Locals = append(r.Locals, run)
	}
	if r.err != nil {
		return r.failure()
	}
	return nil
}

// ResetExpr stops before the first instruction of e. Offsets count from the start of e.
func (r *Reader) ResetExpr(e ConstExpr) {
	r.cursor = cursor{buf: e}
	r.module, r.Locals, r.renumber = nil, r.Locals[:0], nil
}

// ResetAt stops before the instruction at an offset in the code of a valid module.
func (r *Reader) ResetAt(m *Module, at CodeOffset) {
	r.ResetExpr(m.Code[at:])
	for i := range m.Parts {
		if m.Parts[i].Code <= at {
			r.renumber = m.Parts[i].Renumber
		}
	}
}

func (r *Reader) renumbered() *Instr {
	if r.renumber != nil {
		r.renumber(&r.instr)
	}
	return &r.instr
}

// More reports whether any instruction is left. The last one is the end that closes the body.
func (r *Reader) More() bool { return r.more() }

func (r *Reader) failure() *Error {
	if r.module != nil {
		return r.err.inFunc(r.module, r.fn)
	}
	return r.err
}

// Next decodes an instruction. The result, with its slices, is overwritten by the next call.
func (r *Reader) Next() (*Instr, error) {
	in, buf, pos := &r.instr, r.buf, r.pos
	in.Index, in.Index2, in.Imm, in.Offset, in.Lane = 0, 0, 0, CodeOffset(pos), 0

	if pos+2 >= len(buf) || Opcode(buf[pos]) >= gcBase || operations[buf[pos]].name == "" {
		in.Op = r.opcode()
		r.immediates(in)
		return r.finish()
	}

	// Most instructions are a one-byte opcode with at most two one-byte immediates.
	op, a, b := Opcode(buf[pos]), buf[pos+1], buf[pos+2]
	in.Op, r.pos = op, pos+1
	switch operations[op].imm {
	case immNone:
		return in, nil
	case immIndex:
		if a < 0x80 {
			in.Index, r.pos = uint32(a), pos+2
			return r.renumbered(), nil
		}
		in.Index = r.u32()
	case immI32:
		if a < 0x80 {
			in.Imm, r.pos = uint64(uint32(int8(a<<1)>>1)), pos+2
			return in, nil
		}
		in.Imm = uint64(uint32(r.signed(32)))
	case immMemory:
		if a < hasMemoryIndex && b < 0x80 {
			in.Align, in.Imm, r.pos = a, uint64(b), pos+3
			return r.renumbered(), nil
		}
		r.memoryArgument(in)
	default:
		r.immediates(in)
	}
	return r.finish()
}

func (r *Reader) finish() (*Instr, error) {
	if r.err != nil {
		return nil, r.failure()
	}
	return r.renumbered(), nil
}

// The bytes that begin a longer opcode.
const (
	prefixGC     = 0xfb
	prefixMisc   = 0xfc
	prefixSIMD   = 0xfd
	prefixAtomic = 0xfe
)

func (r *Reader) opcode() Opcode {
	start := r.pos
	switch b := r.u8(); {
	case Opcode(b) < gcBase && operations[b].name != "":
		return Opcode(b)
	case b == prefixGC:
		return r.prefixed(gcBase, miscBase)
	case b == prefixMisc:
		return r.prefixed(miscBase, simdBase)
	case b == prefixSIMD:
		return r.prefixed(simdBase, atomicBase)
	case b == prefixAtomic:
		return r.prefixed(atomicBase, NumOpcodes)
	default:
		r.failAt(start, "illegal opcode %#02x", b)
	}
	return OpUnreachable
}

// prefixed reads the number after a prefix byte, whose opcodes are those from base up to limit.
func (r *Reader) prefixed(base, limit Opcode) Opcode {
	start := r.pos - 1
	n := r.u32()
	if n >= uint32(limit-base) || operations[base+Opcode(n)].name == "" {
		r.refuse(start, proposalOfOpcode(r.buf[start], n))
		r.failAt(start, "illegal opcode %#02x %#02x", r.buf[start], n)
		return OpUnreachable
	}
	return base + Opcode(n)
}

func (r *Reader) immediates(in *Instr) {
	switch operations[in.Op].imm {
	case immIndex:
		in.Index = r.u32()
	case immIndex2:
		in.Index, in.Index2 = r.u32(), r.u32()
	case immI32:
		in.Imm = uint64(uint32(r.signed(32)))
	case immI64:
		in.Imm = uint64(r.signed(64))
	case immF32:
		in.Imm = r.fixed(4)
	case immF64:
		in.Imm = r.fixed(8)
	case immV128:
		copy(in.V128[:], r.bytes(16))
	case immMemory:
		r.memoryArgument(in)
	case immMemoryLane:
		r.memoryArgument(in)
		in.Lane = r.u8()
	case immLane:
		in.Lane = r.u8()
	case immBlock:
		in.Block = r.blockType()
	case immTargets:
		in.Targets = in.Targets[:0]
		for range r.count("labels", math.MaxInt32) {
			in.Targets = append(in.Targets, r.u32())
		}
		in.Index = r.u32()
	case immTryTable:
		in.Block = r.blockType()
		r.catches(in)
	case immSelect:
		if n := r.u32(); n != 1 {
			r.failAt(int(in.Offset), "invalid result arity: select gives one value, not %d", n)
		}
		in.Type = r.valType()
	case immHeap:
		in.Type = nonNull(r.heapType())
	case immHeapNull:
		in.Type = nullable(r.heapType())
	case immCast:
		r.cast(in)
	case immResume:
		r.resume(in)
	case immZero:
		if r.u8() != 0 {
			r.failAt(r.pos-1, "zero byte expected")
		}
	}
}

// hasMemoryIndex is the flag in an alignment that says that a memory's index follows.
const hasMemoryIndex = 0x40

func (r *Reader) memoryArgument(in *Instr) {
	start := r.pos
	flags := r.u32()
	if flags >= 2*hasMemoryIndex {
		r.failAt(start, "malformed memop flags %#x", flags)
	}
	if flags&hasMemoryIndex != 0 {
		in.Index = r.u32()
	}
	in.Align, in.Imm = uint8(flags%hasMemoryIndex), r.unsigned(64)
}

func (r *Reader) blockType() BlockType {
	switch b := r.peek(); {
	case b == codeEmptyBlock:
		r.pos++
		return BlockType{}
	case isTypeCode(b):
		return BlockType{Result: r.valType()}
	}
	start := r.pos
	index := r.signed(33)
	if index < 0 {
		r.failAt(start, "malformed block type")
	}
	return BlockType{HasIndex: true, Index: TypeIndex(index)}
}

func (r *Reader) catches(in *Instr) {
	in.Catches = in.Catches[:0]
	for range r.count("catch clauses", math.MaxInt32) {
		kind := r.u8()
		if kind > 3 {
			r.failAt(r.pos-1, "malformed catch clause %#02x", kind)
		}
		c := Catch{All: kind&2 != 0, Ref: kind&1 != 0}
		if !c.All {
			c.Tag = TagIndex(r.u32())
		}
		c.Label = r.u32()
		in.Catches = append(in.Catches, c)
	}
}

func (r *Reader) cast(in *Instr) {
	flags := r.u8()
	if flags > 3 {
		r.failAt(r.pos-1, "malformed br_on_cast flags %#02x", flags)
	}
	in.Index = r.u32()
	in.From = ValType{Kind: KindRef, Nullable: flags&1 != 0, Heap: r.heapType()}
	in.Type = ValType{Kind: KindRef, Nullable: flags&2 != 0, Heap: r.heapType()}
}
