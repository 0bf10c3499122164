package wasm

import "slices"

// The flags that begin a segment.
const (
	segmentNotActive = 1 << iota
	segmentExplicit  // if active, an index follows; otherwise, the segment is declarative
	segmentExprs     // the items are expressions, not function indexes
)

func (d *decoder) elem() {
	m, start := d.m, d.pos
	flags := d.u32()
	if flags > segmentNotActive|segmentExplicit|segmentExprs {
		d.failAt(start, "malformed element segment kind %d", flags)
	}
	var e Elem
	switch flags &^ segmentExprs {
	case segmentNotActive:
		e.Mode = Passive
	case segmentNotActive | segmentExplicit:
		e.Mode = Declarative
	default:
		e.Table = TableIndex(d.segmentTarget(flags, ExternTable))
		if d.err != nil {
			return
		}
		e.Offset = d.constant(m.Tables[e.Table].addressType())
	}

	e.Type = d.elemType(flags)
	if d.err == nil && e.Mode == Active && !m.Matches(e.Type, m.Tables[e.Table].Elem) {
		d.failAt(start, "type mismatch: a segment of %v cannot fill a table of %v", e.Type, m.Tables[e.Table].Elem)
	}
	if flags&segmentExprs != 0 {
		d.each("elements", MaxElemItems, itemBytes+exprBytes, func() { e.Exprs = append(e.Exprs, d.constant(e.Type)) })
		if funcs, ok := plainFuncs(e.Exprs); ok {
			e.Funcs, e.Exprs = funcs, nil
		}
	} else {
		d.each("elements", MaxElemItems, itemBytes, func() {
			f := d.index("function", len(m.Funcs))
			if d.err == nil {
				e.Funcs, m.declared[f] = append(e.Funcs, FuncIndex(f)), true
			}
		})
	}
	m.Elems = append(m.Elems, e)
}

// segmentTarget returns the table or memory that an active segment fills.
func (d *decoder) segmentTarget(flags uint32, kind ExternKind) uint32 {
	if flags&segmentExplicit != 0 {
		return d.index(kind.String(), d.m.indexSpace(kind))
	}
	if d.m.indexSpace(kind) == 0 {
		d.failAt(d.pos, "unknown %v 0", kind)
	}
	return 0
}

func (d *decoder) elemType(flags uint32) ValType {
	switch {
	case flags == segmentExprs:
		return FuncRef
	case flags&segmentExprs != 0:
		return d.refType()
	case flags != 0 && d.u8() != 0:
		d.failAt(d.pos-1, "malformed element kind")
	}
	return nonNull(HeapFunc)
}

// plainFuncs returns the functions that exprs name, if each is a lone ref.func.
func plainFuncs(exprs []ConstExpr) ([]FuncIndex, bool) {
	var funcs []FuncIndex
	for _, e := range exprs {
		c := cursor{buf: e}
		op, f, next := Opcode(c.u8()), FuncIndex(c.u32()), Opcode(c.u8())
		if op != OpRefFunc || next != OpEnd {
			return nil, false
		}
		funcs = append(funcs, f)
	}
	return funcs, true
}

// datas makes room for all the segments at once, since Go's linker writes up to 100,000.
func (d *decoder) datas() {
	n := d.count("data segments", MaxDatas)
	d.meter.Keep(n * entryBytes[sectionData])
	d.m.Datas = slices.Grow(d.m.Datas, n)
	for ; n > 0 && d.err == nil; n-- {
		d.data()
	}
}

func (d *decoder) data() {
	var data Data
	start := d.pos
	switch flags := d.u32(); flags {
	case segmentNotActive:
		data.Mode = Passive
	case 0, segmentExplicit:
		data.Memory = MemoryIndex(d.segmentTarget(flags, ExternMemory))
		if d.err != nil {
			return
		}
		data.Offset = d.constant(d.m.Memories[data.Memory].addressType())
	default:
		d.failAt(start, "malformed data segment kind %d", flags)
	}
	data.Bytes = d.bytes(d.u32())
	d.m.Datas = append(d.m.Datas, data)
}
