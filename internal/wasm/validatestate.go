package wasm

// state checks the instructions on globals, tables, memories and segments, but loads and stores.
func (v *Validator) state(in *Instr) {
	switch in.Op {
	case OpGlobalGet:
		v.push(v.global(in.Index).Type)
		v.s.GlobalsUsed = append(v.s.GlobalsUsed, GlobalIndex(in.Index))
	case OpGlobalSet:
		g := v.global(in.Index)
		if !g.Mutable {
			v.fail("immutable global %d", in.Index)
		}
		v.pop(g.Type)
		v.s.GlobalsUsed = append(v.s.GlobalsUsed, GlobalIndex(in.Index))
	case OpMemorySize:
		v.push(v.memory(in.Index))
	case OpMemoryGrow:
		address := v.memory(in.Index)
		v.pop(address)
		v.push(address)
	case OpMemoryFill:
		address := v.memory(in.Index)
		v.popEach(address, I32, address)
	case OpMemoryCopy:
		v.popCopy(v.memory(in.Index), v.memory(in.Index2))
	case OpMemoryInit:
		v.popEach(v.memory(in.Index2), I32, I32)
		v.checkData(in.Index)
	case OpDataDrop:
		v.checkData(in.Index)
	case OpElemDrop:
		v.elem(in.Index)
	case OpTableSize:
		v.push(v.table(in.Index).addressType())
	case OpTableInit:
		t := v.accessTable(in.Index2)
		v.checkCopy(t.Elem, v.elem(in.Index))
		v.popEach(t.addressType(), I32, I32)
	default:
		v.tableAccess(in)
	}
}

func (v *Validator) tableAccess(in *Instr) {
	t := v.accessTable(in.Index)
	address := t.addressType()
	switch in.Op {
	case OpTableGet:
		v.pop(address)
		v.push(t.Elem)
	case OpTableSet:
		v.popEach(address, t.Elem)
	case OpTableGrow:
		v.popEach(t.Elem, address)
		v.push(address)
	case OpTableFill:
		v.popEach(address, t.Elem, address)
	case OpTableCopy:
		from := v.accessTable(in.Index2)
		v.checkCopy(t.Elem, from.Elem)
		v.popCopy(address, from.addressType())
	}
}

// popCopy pops two addresses and a length, which has the narrower of their types.
func (v *Validator) popCopy(to, from ValType) {
	v.popEach(to, from, ValType{Kind: min(to.Kind, from.Kind)})
}

// checkCopy checks that elements of one type may be stored as another.
func (v *Validator) checkCopy(to, from ValType) {
	if !v.m.Matches(from, to) {
		v.fail("type mismatch: cannot copy %v to %v", from, to)
	}
}

func (v *Validator) global(i uint32) GlobalType {
	if !v.known("global", i, len(v.m.Globals)) {
		return GlobalType{Type: I32}
	}
	return v.m.Globals[i].GlobalType
}

// memory returns the type of an address in memory i.
func (v *Validator) memory(i uint32) ValType {
	if uint64(i) >= uint64(len(v.m.Memories)) {
		v.failUnknown("memory", i)
		return I32
	}
	return v.m.Memories[i].addressType()
}

func (v *Validator) table(i uint32) *TableType {
	if !v.known("table", i, len(v.m.Tables)) {
		return &TableType{Elem: FuncRef}
	}
	return &v.m.Tables[i].TableType
}

func (v *Validator) accessTable(i uint32) *TableType {
	v.s.TablesAccessed = append(v.s.TablesAccessed, TableIndex(i))
	return v.table(i)
}

// elem returns the type of the items of an element segment.
func (v *Validator) elem(i uint32) ValType {
	if !v.known("elem segment", i, len(v.m.Elems)) {
		return FuncRef
	}
	return v.m.Elems[i].Type
}

func (v *Validator) checkData(i uint32) {
	if !v.m.hasDataCount {
		v.fail("data count section required")
	}
	v.known("data segment", i, len(v.m.Datas))
}
