package wasm

import (
	"math"
	"slices"
)

// recursionGroup reads an entry of the type section, and gives its types their identities.
func (d *decoder) recursionGroup() {
	m, start, n := d.m, d.pos, 1
	first := len(m.Types)
	if d.peek() == codeRec {
		d.pos++
		n = d.count("types", MaxTypes)
	}
	if first+n > MaxTypes {
		d.failAt(start, "too many types: the limit is %d", MaxTypes)
	}
	if n != 1 {
		m.Features |= FeatureGC
	}
	for i := 0; i < n && d.err == nil; i++ {
		t := d.subType(TypeIndex(first), uint32(n))
		d.meter.Keep(typeBytes + memberBytes*(len(t.Func.Params)+len(t.Func.Results)) + fieldBytes*len(t.Fields))
		m.Types = append(m.Types, t)
	}
	if d.err != nil || n == 0 {
		return
	}

	m.typeIDs = m.registry.registerGroup(m.typeIDs, m.Types[first:])
	for i := first; i < first+n; i++ {
		if int(m.typeIDs[i]) == len(m.firstType) {
			m.firstType = append(m.firstType, TypeIndex(i))
		}
		if t := &m.Types[i]; t.Form == FormCont && m.Types[t.contFunc()].Form != FormFunc {
			d.failAt(start, "non-function type %d in continuation type %d", t.contFunc(), i)
		} else if t.HasSuper && !m.extends(t, &m.Types[t.Super]) {
			d.failAt(start, "sub type %d does not match super type %d", i, t.Super)
		}
	}
}

func (d *decoder) subType(groupStart TypeIndex, groupLen uint32) SubType {
	t := SubType{Final: true, GroupStart: groupStart, GroupLen: groupLen}
	var depth uint8
	if b := d.peek(); b == codeSub || b == codeSubFinal {
		d.pos++
		t.Final = b == codeSubFinal
		t.HasSuper = d.count("super types", 1) == 1
		if t.HasSuper {
			t.Super, depth = d.superType()
		}
	}
	d.depths = append(d.depths, depth)

	start := d.pos
	switch b := d.u8(); b {
	case codeFunc:
		t.Func.Params = d.memberTypes(&t, "parameters", MaxParams)
		t.Func.Results = d.memberTypes(&t, "results", MaxResults)
	case codeStruct:
		t.Form, t.Fields = FormStruct, make([]FieldType, d.count("fields", MaxFields))
	case codeArray:
		t.Form, t.Fields = FormArray, make([]FieldType, 1)
	case codeContType:
		d.contType(&t)
	default:
		d.refuse(start, proposalOfType(b))
		d.failAt(start, "malformed type definition %#02x", b)
	}
	for i := 0; i < len(t.Fields) && t.Form != FormCont; i++ {
		t.Fields[i] = FieldType{Type: d.storageType(&t), Mutable: d.mutability()}
	}
	if t.Form == FormStruct || t.Form == FormArray || t.HasSuper || !t.Final {
		d.m.Features |= FeatureGC
	}
	return t
}

// superType reads what the type being defined extends, and returns its depth as a subtype.
func (d *decoder) superType() (super TypeIndex, depth uint8) {
	start := d.pos
	super = d.typeIndex()
	switch {
	case d.err != nil:
	case d.m.Types[super].Final:
		d.failAt(start, "sub type %d extends type %d, which is final", len(d.m.Types), super)
	case d.depths[super] == MaxSubtypeDepth:
		d.failAt(start, "too many levels of sub types: the limit is %d", MaxSubtypeDepth)
	default:
		depth = d.depths[super] + 1
	}
	return super, depth
}

func (d *decoder) memberTypes(owner *SubType, what string, limit int) []ValType {
	types := make([]ValType, d.count(what, limit))
	for i := range types {
		types[i] = d.memberType(owner)
	}
	return types
}

// memberType reads a value type inside a type definition, where the whole group is in scope.
func (d *decoder) memberType(owner *SubType) ValType {
	t := d.typeBelow(int(owner.GroupStart) + int(owner.GroupLen))
	if t.Kind == KindRef && t.Heap >= HeapType(owner.GroupStart) {
		d.m.Features |= FeatureGC
	}
	return t
}

func (d *decoder) storageType(owner *SubType) ValType {
	switch d.peek() {
	case codeI8:
		d.pos++
		return ValType{Kind: KindI8}
	case codeI16:
		d.pos++
		return ValType{Kind: KindI16}
	}
	return d.memberType(owner)
}

// typeBelow reads a value type that may refer to the first n defined types.
func (d *decoder) typeBelow(n int) ValType {
	start := d.pos
	t := d.valType()
	if written := t.Heap; t.Kind == KindRef && written >= 0 {
		t.Heap = HeapType(d.scope.place(uint32(written)))
		if int(t.Heap) >= n {
			d.failAt(start, "unknown type %d", written)
		}
	}
	d.m.Features |= t.features()
	return t
}

func (d *decoder) refType() ValType {
	start := d.pos
	t := d.typeBelow(len(d.m.Types))
	if t.Kind != KindRef {
		d.failAt(start, "malformed reference type %v", t)
	}
	return t
}

func (d *decoder) mutability() bool {
	b := d.u8()
	if b > 1 {
		d.failAt(d.pos-1, "malformed mutability %#02x", b)
	}
	return b == 1
}

// extends reports whether sub has a structure that lets it declare super as its super type.
func (m *Module) extends(sub, super *SubType) bool {
	fieldMatches := func(a, b FieldType) bool {
		return a.Mutable == b.Mutable && m.Matches(a.Type, b.Type) && (!a.Mutable || m.Matches(b.Type, a.Type))
	}
	return sub.Form == super.Form &&
		m.allMatch(super.Func.Params, sub.Func.Params) &&
		m.allMatch(sub.Func.Results, super.Func.Results) &&
		len(sub.Fields) >= len(super.Fields) &&
		slices.EqualFunc(sub.Fields[:len(super.Fields)], super.Fields, fieldMatches)
}

func (m *Module) allMatch(subs, supers []ValType) bool {
	return slices.EqualFunc(subs, supers, m.Matches)
}

func (d *decoder) typeIndex() TypeIndex {
	start := d.pos
	written := d.u32()
	t := d.scope.place(written)
	if uint64(t) >= uint64(len(d.m.Types)) {
		d.failAt(start, "unknown type %d", written)
	}
	return TypeIndex(t)
}

func (d *decoder) funcTypeIndex() TypeIndex {
	start := d.pos
	t := d.typeIndex()
	if d.err == nil && d.m.Types[t].Form != FormFunc {
		d.failAt(start, "type mismatch: type %d is not a function type", t)
	}
	return t
}

// The flags that begin the limits of a memory or table.
const (
	limitsHasMax = 1 << iota
	limitsShared
	limits64
	limitsPageSize
)

func (d *decoder) limits(allowed byte) Limits {
	start := d.pos
	flags := d.u8()
	if flags&^allowed != 0 {
		d.failAt(start, "malformed limits flags %#02x", flags)
	}
	l := Limits{Min: d.unsigned(64), HasMax: flags&limitsHasMax != 0, Is64: flags&limits64 != 0, Shared: flags&limitsShared != 0}
	if l.HasMax {
		l.Max = d.unsigned(64)
		if l.Min > l.Max {
			d.failAt(start, "size minimum must not be greater than maximum: %v", l)
		}
	}
	if l.Is64 {
		d.m.Features |= FeatureMemory64
	}
	if flags&limitsPageSize != 0 {
		l.BytePages = d.pageSize() == 1
	}
	return l
}

func (d *decoder) pageSize() uint64 {
	start, shift := d.pos, d.u32()
	size := uint64(1) << shift
	if size == 1 {
		d.m.Features |= FeatureCustomPageSizes
	} else if size != PageSize {
		d.failAt(start, "invalid custom page size 2^%d: it must be 1 or %d", shift, PageSize)
	}
	return size
}

// addressType returns the type of an index into the memory or table.
func (l *Limits) addressType() ValType {
	if l.Is64 {
		return I64
	}
	return I32
}

func (d *decoder) memoryType() MemoryType {
	start := d.pos
	t := MemoryType{d.limits(limitsHasMax | limitsShared | limits64 | limitsPageSize)}
	if max(t.Min, t.Max) > t.MaxPages() {
		d.failAt(start, "memory size must be at most %d pages", t.MaxPages())
	}
	if t.Shared {
		d.m.Features |= FeatureThreads
		if !t.HasMax {
			d.failAt(start, "shared memory must have a maximum")
		}
	}
	return t
}

func (d *decoder) tableType() TableType {
	d.checkRoom("tables", len(d.m.Tables), MaxTables)
	t := TableType{Elem: d.refType()}
	start := d.pos
	if d.peek()&^(limitsHasMax|limits64) == limitsShared {
		d.refuse(start, sharedEverything)
	}
	t.Limits = d.limits(limitsHasMax | limits64)
	if !t.Is64 && max(t.Min, t.Max) > math.MaxUint32 {
		d.failAt(start, "table size must be at most %d elements", uint32(math.MaxUint32))
	}
	return t
}

func (d *decoder) globalType() GlobalType {
	d.checkRoom("globals", len(d.m.Globals), MaxGlobals)
	t := d.typeBelow(len(d.m.Types))
	if d.peek()&^1 == globalShared {
		d.refuse(d.pos, sharedEverything)
	}
	return GlobalType{Type: t, Mutable: d.mutability()}
}
