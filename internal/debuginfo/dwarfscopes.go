package debuginfo

import "github.com/pithwasm/pith/internal/frametable"

// scopeTree holds the inlined calls of one function, whether Pith or the module's compiler
// inlined them, with the machine code of each. It is reused from function to function.
type scopeTree struct {
	model *model
	// funcName returns the string that names a wasm function.
	funcName func(frametable.Inline) uint32

	scopes   []scope // 0 is the function itself
	ranges   []codeRange
	inlines  []frametable.Inline
	ofInline []scopeID // by InlineID, or 0 until it is needed
	ofSource map[sourceCall]scopeID
}

type scopeID uint32

type scope struct {
	name uint32 // a string
	call place

	// Lists end with 0.
	parent, firstChild, lastChild, next scopeID
	firstRange, lastRange               uint32
}

// codeRange is a node of a scope's list of ranges. Node 0 is not used.
type codeRange struct {
	start, end, next uint32
}

// sourceCall is a call that the module's compiler inlined, within the code of a wasm function.
type sourceCall struct {
	within       scopeID
	caller, name uint32
}

func (t *scopeTree) reset(f *frametable.Function) {
	t.scopes, t.ranges = append(t.scopes[:0], scope{}), append(t.ranges[:0], codeRange{})
	t.inlines, t.ofInline = f.Inlines, append(t.ofInline[:0], make([]scopeID, len(f.Inlines)+1)...)
	if t.ofSource == nil || len(t.ofSource) > 0 {
		t.ofSource = map[sourceCall]scopeID{} // clearing would cost as much as the largest function
	}
}

func (t *scopeTree) newScope(parent scopeID, name uint32, call place) scopeID {
	id := scopeID(len(t.scopes))
	t.scopes = append(t.scopes, scope{name: name, call: call, parent: parent})
	if p := &t.scopes[parent]; p.firstChild == 0 {
		p.firstChild, p.lastChild = id, id
	} else {
		t.scopes[p.lastChild].next, p.lastChild = id, id
	}
	return id
}

// scopeAt returns the innermost scope of place p, in a call that Pith inlined or in none.
func (t *scopeTree) scopeAt(id frametable.InlineID, p place) scopeID {
	if id != 0 && t.ofInline[id] == 0 {
		in := t.inlines[id-1]
		call := t.model.placeAt(in.Site)
		t.ofInline[id] = t.newScope(t.scopeAt(in.Parent, call), t.funcName(in), call)
	}
	if p[colCaller] == 0 {
		return t.ofInline[id]
	}
	key := sourceCall{t.ofInline[id], p[colCaller], p[colFunction]}
	s, ok := t.ofSource[key]
	if !ok {
		call := t.model.callers[p[colCaller]-1]
		s = t.newScope(t.scopeAt(id, call), p[colFunction], call)
		t.ofSource[key] = s
	}
	return s
}

// cover gives code, which comes after all so far, to a scope and those around it.
func (t *scopeTree) cover(id scopeID, start, end uint32) {
	for ; id != 0; id = t.scopes[id].parent {
		s := &t.scopes[id]
		if s.lastRange != 0 && t.ranges[s.lastRange].end == start {
			t.ranges[s.lastRange].end = end
			continue
		}
		n := uint32(len(t.ranges))
		t.ranges = append(t.ranges, codeRange{start: start, end: end})
		if s.lastRange == 0 {
			s.firstRange = n
		} else {
			t.ranges[s.lastRange].next = n
		}
		s.lastRange = n
	}
}
