package wasm

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// A Part is a module whose code is in a joined one. Its bodies keep their bytes, and so their offsets
// and their debug information. A Reader gives their indexes as the joined module has them.
type Part struct {
	// Module is nil for code that was made for the joined module, with its indexes.
	Module *Module
	// Name is a word, and Number its module's place in the file that it came from.
	Name   string
	Number uint32
	// FirstFunc is the index of its first body, and Code where its code section is in the joined one.
	FirstFunc FuncIndex
	Code      CodeOffset
	// FileOffset is where Module begins in the file that it came from.
	FileOffset uint32
	// Renumber is Numbering.Apply. As a value, it stays out of programs that join nothing.
	Renumber func(*Instr)
}

// OwnIndex returns the index that function f of the joined module has in p.
func (p *Part) OwnIndex(f FuncIndex) FuncIndex {
	if p.Module == nil {
		return f - p.FirstFunc
	}
	return f - p.FirstFunc + FuncIndex(p.Module.Imported[ExternFunc])
}

// PartOf returns the part that has the body of f, or nil.
func (m *Module) PartOf(f FuncIndex) *Part {
	after, _ := slices.BinarySearchFunc(m.Parts, f+1, func(p Part, f FuncIndex) int { return cmp.Compare(p.FirstFunc, f) })
	if after == 0 {
		return nil
	}
	return &m.Parts[after-1]
}

// Reported returns which of the features that validating has found are the guest's own. What only the code that was made
// for a joined module uses is neither shown nor refused.
func (m *Module) Reported(found Features) Features {
	if m.Manifest != nil {
		return m.Features
	}
	return found
}

// LeastPages returns a size that a memory has at least, wherever the module's code runs.
func (m *Module) LeastPages(i MemoryIndex) uint64 {
	if pages, ok := m.Overlays[i]; ok {
		return min(pages, m.Memories[i].Min)
	}
	return m.Memories[i].Min
}

// A Numbering has the place in a joined module of each entry in the index spaces of a part.
type Numbering struct {
	// Spaces is by ExternKind.
	Spaces               [ExternTag + 1][]uint32
	FirstType            TypeIndex
	FirstElem, FirstData uint32
}

// space says what an index of an instruction refers to.
type space uint8

const (
	inNone space = iota
	inFuncs
	inTables
	inMemories
	inGlobals
	inTags
	inTypes
	inElems
	inDatas
)

// indexSpaces has the spaces of Instr.Index and Instr.Index2, other than for loads and stores.
var indexSpaces = [simdBase][2]space{
	OpCall: {inFuncs}, OpReturnCall: {inFuncs}, OpRefFunc: {inFuncs},
	OpCallIndirect: {inTypes, inTables}, OpReturnCallIndirect: {inTypes, inTables}, OpCallRef: {inTypes}, OpReturnCallRef: {inTypes},
	OpGlobalGet: {inGlobals}, OpGlobalSet: {inGlobals},
	OpTableGet: {inTables}, OpTableSet: {inTables}, OpTableGrow: {inTables}, OpTableSize: {inTables}, OpTableFill: {inTables},
	OpTableCopy: {inTables, inTables}, OpTableInit: {inElems, inTables}, OpElemDrop: {inElems},
	OpMemorySize: {inMemories}, OpMemoryGrow: {inMemories}, OpMemoryFill: {inMemories},
	OpMemoryCopy: {inMemories, inMemories}, OpMemoryInit: {inDatas, inMemories}, OpDataDrop: {inDatas},
	OpThrow: {inTags}, OpCatch: {inTags}, OpSuspend: {inTags},
	OpContNew: {inTypes}, OpContBind: {inTypes, inTypes}, OpSwitch: {inTypes, inTags},
	OpResume: {inTypes}, OpResumeThrow: {inTypes, inTags}, OpResumeThrowRef: {inTypes},
	OpStructNew: {inTypes}, OpStructNewDefault: {inTypes}, OpStructSet: {inTypes},
	OpStructGet: {inTypes}, OpStructGetS: {inTypes}, OpStructGetU: {inTypes},
	OpArrayNew: {inTypes}, OpArrayNewDefault: {inTypes}, OpArrayNewFixed: {inTypes},
	OpArrayNewData: {inTypes, inDatas}, OpArrayNewElem: {inTypes, inElems},
	OpArrayGet: {inTypes}, OpArrayGetS: {inTypes}, OpArrayGetU: {inTypes}, OpArraySet: {inTypes}, OpArrayFill: {inTypes},
	OpArrayCopy: {inTypes, inTypes}, OpArrayInitData: {inTypes, inDatas}, OpArrayInitElem: {inTypes, inElems},
}

func (n *Numbering) place(s space, i uint32) uint32 {
	switch s {
	case inNone:
		return i
	case inTypes:
		return uint32(n.FirstType) + i
	case inElems:
		return n.FirstElem + i
	case inDatas:
		return n.FirstData + i
	}
	return n.Spaces[s-inFuncs][i]
}

// Apply renumbers an instruction of a valid module.
func (n *Numbering) Apply(in *Instr) {
	if in.Op < simdBase {
		spaces := indexSpaces[in.Op]
		in.Index, in.Index2 = n.place(spaces[0], in.Index), n.place(spaces[1], in.Index2)
	}
	switch operations[in.Op].imm {
	case immMemory, immMemoryLane:
		in.Index = n.place(inMemories, in.Index)
	case immTryTable:
		for i := range in.Catches {
			if c := &in.Catches[i]; !c.All {
				c.Tag = TagIndex(n.place(inTags, uint32(c.Tag)))
			}
		}
		fallthrough
	case immBlock:
		in.Block.Result = in.Block.Result.Shifted(n.FirstType)
		if in.Block.HasIndex {
			in.Block.Index += n.FirstType
		}
	case immCast:
		in.From = in.From.Shifted(n.FirstType)
		fallthrough
	case immSelect, immHeap, immHeapNull:
		in.Type = in.Type.Shifted(n.FirstType)
	case immResume:
		for i := range in.Handlers {
			in.Handlers[i].Tag = TagIndex(n.place(inTags, uint32(in.Handlers[i].Tag)))
		}
	}
}

// Expr renumbers a valid constant expression. It puts in the value of a global that globals knows to be a number.
func (n *Numbering) Expr(e ConstExpr, globals []Global) (out ConstExpr) {
	var r Reader
	for r.ResetExpr(e); r.More(); {
		in, err := r.Next()
		if err != nil {
			break
		}
		n.Apply(in)
		switch {
		case in.Op == OpGlobalGet && isNumber(globals[in.Index].Init):
			value := globals[in.Index].Init
			out = append(out, value[:len(value)-1]...)
		case in.Op == OpRefNull:
			out = AppendSigned(in.Op.Append(out), int64(in.Type.Heap))
		case operations[in.Op].imm == immIndex:
			out = binary.AppendUvarint(in.Op.Append(out), uint64(in.Index))
		case operations[in.Op].imm == immIndex2:
			out = binary.AppendUvarint(binary.AppendUvarint(in.Op.Append(out), uint64(in.Index)), uint64(in.Index2))
		default:
			out = append(out, e[in.Offset:r.pos]...)
		}
	}
	return out
}

func isNumber(e ConstExpr) bool {
	var r Reader
	r.ResetExpr(e)
	in, err := r.Next()
	return err == nil && in.Op >= OpI32Const && in.Op <= OpF64Const && r.pos == len(e)-1
}

// AppendSigned appends n as a signed LEB128 number.
func AppendSigned(b []byte, n int64) []byte {
	for ; n < -0x40 || n >= 0x40; n >>= 7 {
		b = append(b, byte(n)|0x80)
	}
	return append(b, byte(n)&0x7f)
}

// Complete gives the types of s to m, whose other fields have been filled in from valid modules. Any
// function of it may be referred to. Nothing may be added to s afterwards.
func (s *TypeSpace) Complete(m *Module) {
	m.Types, m.registry, m.typeIDs, m.firstType = s.module.Types, s.module.registry, s.module.typeIDs, s.module.firstType
	m.declared = slices.Repeat([]bool{true}, len(m.Funcs))
	m.dataCount, m.hasDataCount = uint32(len(m.Datas)), true
}
