package wasm

// Instr is one decoded instruction. Index, Index2, Imm and Lane are zero if the operation has no
// such immediate; the fields after them then keep whatever they held.
type Instr struct {
	// Index and Index2 are the index immediates, in binary order: call_indirect has a type and a
	// table, memory.init a segment and a memory, a copy its destination and its source. A load or
	// store has its memory in Index, and br_table its default label.
	Index, Index2 uint32
	// Imm is the bits of a scalar constant, zero-extended, or the offset of a load or store.
	Imm    uint64
	Offset CodeOffset // of the opcode's first byte
	Op     Opcode
	Lane   uint8

	Align    uint8     // log2 of the alignment that a load or store promises
	V128     [16]byte  // of v128.const and i8x16.shuffle
	Block    BlockType // of block, loop, if, try and try_table
	Type     ValType   // of ref.null and a typed select; the target of a cast or test
	From     ValType   // the operand of br_on_cast and br_on_cast_fail
	Targets  []uint32  // of br_table, without the default
	Catches  []Catch   // of try_table
	Handlers []Handler // of resume and its kin
}

// BlockType is the signature of a block. The zero value takes and gives nothing.
type BlockType struct {
	Result   ValType // the only result, if its Kind is not zero
	HasIndex bool
	Index    TypeIndex // a function type, if HasIndex
}

// Catch is one handler of a try_table.
type Catch struct {
	All   bool // catches every exception, and has no Tag
	Ref   bool // also passes an exnref
	Tag   TagIndex
	Label uint32
}

// LocalRun declares Count locals of one type.
type LocalRun struct {
	Count uint32
	Type  ValType
}

// shortTypes backs the results of blocks that give one value.
var shortTypes = [...]ValType{
	{Kind: KindI32}, {Kind: KindI64}, {Kind: KindF32}, {Kind: KindF64}, {Kind: KindV128},
	{Kind: KindRef, Nullable: true, Heap: HeapFunc},
	{Kind: KindRef, Nullable: true, Heap: HeapExtern},
}

// BlockSignature returns the types that a valid block takes and gives, which the caller must not
// modify. It allocates only for a single result whose type is beyond WebAssembly 2.0.
func (m *Module) BlockSignature(b BlockType) (params, results []ValType) {
	switch {
	case b.HasIndex:
		t := &m.Types[b.Index].Func
		return t.Params, t.Results
	case b.Result.Kind == 0:
		return nil, nil
	}
	return nil, single(b.Result)
}

// single returns a list that holds only t.
func single(t ValType) []ValType {
	for i := range shortTypes {
		if shortTypes[i] == t {
			return shortTypes[i : i+1 : i+1]
		}
	}
	return []ValType{t}
}
