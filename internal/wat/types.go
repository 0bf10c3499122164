package wat

import (
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/wasm"
)

// The bytes that begin types.
const (
	codeRef      = 0x64
	codeRefNull  = 0x63
	codeFunc     = 0x60
	codeStruct   = 0x5f
	codeArray    = 0x5e
	codeCont     = 0x5d
	codeSub      = 0x50
	codeSubFinal = 0x4f
	codeRec      = 0x4e
	codeNoResult = 0x40
)

// valueTypes has the encoding of each type that is one word, and heapTypes those of the abstract heap types.
var valueTypes, heapTypes = func() (values map[string][]byte, heaps map[string]wasm.HeapType) {
	values = map[string][]byte{"i32": {0x7f}, "i64": {0x7e}, "f32": {0x7d}, "f64": {0x7c}, "v128": {0x7b}, "i8": {0x78}, "i16": {0x77}}
	heaps = map[string]wasm.HeapType{}
	for h := wasm.HeapCont; h <= wasm.HeapNoCont; h++ {
		heaps[h.String()] = h
		values[wasm.ValType{Kind: wasm.KindRef, Nullable: true, Heap: h}.String()] = signedLEB(int64(h))
	}
	return values, heaps
}()

func (m *module) heapType(l *list) []byte {
	if isIndex(l.peek(0)) {
		return signedLEB(int64(m.spaces[types].index(l)))
	}
	word := l.atom("a heap type")
	h, ok := heapTypes[word]
	if !ok {
		l.fail("unknown heap type %s", word)
	}
	return signedLEB(int64(h))
}

func isAbstract(heap []byte) bool { return heap[0]&0xc0 == 0x40 }

func (m *module) refType(l *list) (heap []byte, nullable bool) {
	ref := l.sub("ref")
	if ref == nil {
		if !strings.HasSuffix(l.peek(0).Text, "ref") {
			l.expected("a reference type")
		}
		return m.valueType(l), true
	}
	nullable = ref.word("null")
	heap = m.heapType(ref)
	ref.end()
	return heap, nullable
}

// valueType also reads the packed types.
func (m *module) valueType(l *list) []byte {
	if l.peek(0).Head() == "ref" {
		switch heap, nullable := m.refType(l); {
		case !nullable:
			return append([]byte{codeRef}, heap...)
		case isAbstract(heap):
			return heap
		default:
			return append([]byte{codeRefNull}, heap...)
		}
	}
	word := l.atom("a type")
	typ, ok := valueTypes[word]
	if !ok {
		l.fail("unknown type %s", word)
	}
	return slices.Clip(typ)
}

// mutableType reads the type of a global or a field.
func (m *module) mutableType(l *list) []byte {
	mut := l.sub("mut")
	if mut == nil {
		return append(m.valueType(l), 0)
	}
	typ := m.valueType(mut)
	mut.end()
	return append(typ, 1)
}

// members reads the lists that begin with a keyword such as param, each of which has one named type or
// any number without names. It declares them in s, and allows no names if that is nil.
func members(l *list, keyword string, s *space, readType func(*list) []byte) [][]byte {
	var encoded [][]byte
	for inner := l.sub(keyword); inner != nil; inner = l.sub(keyword) {
		if s != nil && (isID(inner.peek(0)) || inner.peek(0).Head() == "@name") {
			s.declare(inner, inner.binding())
			encoded = append(encoded, readType(inner))
			inner.end()
		}
		for inner.more() {
			if s != nil {
				s.declare(inner, binding{})
			}
			encoded = append(encoded, readType(inner))
		}
	}
	return encoded
}

func encodeAll(items [][]byte) []byte { return append(leb(len(items)), slices.Concat(items...)...) }

// signature is the encoded types of a function's parameters and results.
type signature struct{ params, results [][]byte }

func (m *module) signature(l *list, params *space) signature {
	return signature{members(l, "param", params, m.valueType), members(l, "result", nil, m.valueType)}
}

func (s signature) encode() []byte {
	return slices.Concat([]byte{codeFunc}, encodeAll(s.params), encodeAll(s.results))
}

// definition is what the rest of the text needs to know of a defined type.
type definition struct {
	isFunc    bool
	signature signature
	fields    space
}

// group is an entry of the type section, whose members have been declared.
type group struct {
	isRec   bool
	members []*list
}

func (m *module) declareType(l *list) *list {
	m.spaces[types].declare(l, l.binding())
	return l
}

func (m *module) declareGroup(l *list) group {
	g := group{isRec: true}
	for member := l.sub("type"); member != nil; member = l.sub("type") {
		g.members = append(g.members, m.declareType(member))
	}
	l.end()
	return g
}

func (m *module) defineGroup(g group) {
	var encoded [][]byte
	for _, member := range g.members {
		encoded = append(encoded, m.subType(member))
		member.end()
	}
	if g.isRec {
		m.defined[types].add([]byte{codeRec}, encodeAll(encoded))
		return
	}
	m.defined[types].add(encoded[0])
	// As in Wasmtime, though not in the specification, a signature can stand for a type that is not final.
	index := uint32(len(m.definitions) - 1)
	d := m.definition(index)
	key := string(d.signature.encode())
	if _, taken := m.implied[key]; d.isFunc && !taken {
		m.implied[key] = index
	}
}

func (m *module) subType(l *list) []byte {
	sub := l.sub("sub")
	if sub == nil {
		return m.compositeType(l)
	}
	code := byte(codeSub)
	if sub.word("final") {
		code = codeSubFinal
	}
	var supers vector
	for isIndex(sub.peek(0)) {
		supers.add(leb(m.spaces[types].index(sub)))
	}
	composite := m.compositeType(sub)
	sub.end()
	if code == codeSubFinal && supers.count == 0 {
		return composite
	}
	return slices.Concat([]byte{code}, supers.encode(), composite)
}

func (m *module) compositeType(outer *list) (encoded []byte) {
	index, d := uint32(len(m.definitions)), definition{fields: space{noun: "field"}}
	keyword, l := outer.form("the definition of a type")
	switch keyword {
	case "func":
		d.isFunc, d.signature = true, m.signature(l, &space{noun: "parameter"})
		encoded = d.signature.encode()
	case "struct":
		encoded = append([]byte{codeStruct}, encodeAll(members(l, "field", &d.fields, m.mutableType))...)
		m.fieldNames.addNames(index, &d.fields)
	case "array":
		encoded = append([]byte{codeArray}, m.mutableType(l)...)
	case "cont":
		encoded = append([]byte{codeCont}, m.heapType(l)...)
	default:
		l.fail("unknown kind of type %s", keyword)
	}
	l.end()
	m.definitions = append(m.definitions, d)
	return encoded
}

// typeUse reads a function type's index, its signature, or both. It declares the parameters in params,
// unless that is nil.
func (m *module) typeUse(l *list, params *space) uint32 {
	named := l.sub("type")
	written := m.signature(l, params)
	if named == nil {
		return m.imply(written)
	}
	index := m.spaces[types].lastIndex(named)
	defined := m.definition(index).signature
	switch {
	case len(written.params)+len(written.results) > 0:
		if !slices.Equal(written.encode(), defined.encode()) {
			l.fail("the signature is not that of type %d", index)
		}
	case params != nil:
		params.count = uint32(len(defined.params))
	}
	return index
}

// definition is empty for a type that does not exist, or that only later text implies.
func (m *module) definition(index uint32) *definition {
	if int(index) >= len(m.definitions) {
		return &definition{fields: space{noun: "field"}}
	}
	return &m.definitions[index]
}

// imply returns the first type outside a recursion group that has signature s, and adds one if there is none.
func (m *module) imply(s signature) uint32 {
	encoded := s.encode()
	index, ok := m.implied[string(encoded)]
	if !ok {
		index = uint32(len(m.definitions))
		m.implied[string(encoded)] = index
		m.definitions = append(m.definitions, definition{isFunc: true, signature: s})
		m.defined[types].add(encoded)
	}
	return index
}

func (m *module) blockType(l *list) []byte {
	if l.peek(0).Head() == "type" {
		return signedLEB(int64(m.typeUse(l, nil)))
	}
	switch s := m.signature(l, nil); {
	case len(s.params) > 0 || len(s.results) > 1:
		return signedLEB(int64(m.imply(s)))
	case len(s.results) == 1:
		return s.results[0]
	}
	return []byte{codeNoResult}
}
