package wasm

// Summary is what validation learns about a function, for decisions about the whole module. Its
// lists are in code order, may have duplicates, and cover unreachable code too.
type Summary struct {
	Features Features
	Ops      OpSet

	Calls    []FuncIndex    // named by call or return_call
	Refs     []FuncIndex    // named by ref.func
	Indirect []IndirectCall // made by call_indirect or return_call_indirect

	// TablesAccessed has the tables that are named by anything but an indirect call or table.size.
	TablesAccessed []TableIndex
	// GlobalsUsed has an entry for each global.get and global.set.
	GlobalsUsed []GlobalIndex

	// MemoryAccesses counts the loads and stores of the first memory, and ObjectAccesses the
	// instructions on structs and arrays.
	MemoryAccesses, ObjectAccesses uint32

	// Implied is what counts against MaxImpliedValues.
	Implied int

	// Returns is false only if no path reaches a return, a tail call or the end of the function.
	Returns bool
}

// IndirectCall is a call through a table.
type IndirectCall struct {
	Table TableIndex
	Type  TypeIndex
}

func (s *Summary) reset() {
	*s = Summary{
		Calls:          s.Calls[:0],
		Refs:           s.Refs[:0],
		Indirect:       s.Indirect[:0],
		TablesAccessed: s.TablesAccessed[:0],
		GlobalsUsed:    s.GlobalsUsed[:0],
	}
}
