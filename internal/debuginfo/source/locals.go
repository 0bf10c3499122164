package source

import (
	"debug/dwarf"
	"sync"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// Local is what the source says of a parameter or another local of a wasm function.
type Local struct {
	Name              string
	Unsigned, Pointer bool
}

// maxNamedLocals bounds the index that a name can make room for. No valid function has more.
const maxNamedLocals = 1 << 16

// Locals describes the first locals of f, by index, from DWARF or else the name section. Those that
// neither names are zero.
func (in *Info) Locals(f wasm.FuncIndex) []Local {
	if p, part := in.partOf(f); part != nil {
		return part.Locals(p.OwnIndex(f))
	}
	t := in.load()
	var locals localList
	for _, n := range in.module.Names().Locals[uint32(f)] {
		locals.set(n.Index, Local{Name: n.Name})
	}
	if t.variables != nil && t.funcs[f].subprogram.data != nil {
		// DWARF that cannot be read names nothing, and loading has warned of what matters.
		_ = guard(func() error {
			return t.variables.read(t.funcs[f].subprogram, len(in.module.FuncType(f).Params), &locals)
		})
	}
	return locals
}

type localList []Local

func (l *localList) set(index uint32, local Local) {
	if index < maxNamedLocals {
		*l = append(*l, make([]Local, max(int(index)+1-len(*l), 0))...)
		(*l)[index] = local
	}
}

// variableReader reads a function's variables when they are asked for, which few builds do.
type variableReader struct {
	mu sync.Mutex
	// Each function gets the whole allowance, so that the order of asking does not matter.
	allowance budget
	types     entryReader
}

// read names the locals that DWARF places a variable in for the whole function. Parameters seldom
// have so simple a location, so they are also matched by position, if the C ABI passes each as it is
// and the optimiser has left the signature alone.
func (v *variableReader) read(subprogram entryIn, numParams int, locals *localList) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	r := entryReader{r: subprogram.data.Reader(), budget: new(v.allowance)}
	v.types = entryReader{r: subprogram.data.Reader(), budget: r.budget}
	e, err := r.at(subprogram.offset)
	if err != nil || !e.Children {
		return err
	}
	const noCall = 3 // DW_CC_nocall
	convention, _ := e.Val(dwarf.AttrCalling).(int64)
	_, positional := v.describe(e)
	positional = positional && convention != noCall

	var params []Local
	placed := map[uint32]Local{}
	for {
		if e, err = r.next(); e == nil || err != nil {
			return err
		} else if e.Tag == 0 {
			break
		}
		if err := r.skipChildren(e); err != nil {
			return err
		}
		if e.Tag != dwarf.TagFormalParameter && e.Tag != dwarf.TagVariable {
			positional = positional && e.Tag != dwarf.TagUnspecifiedParameters
			continue
		}
		local, scalar := v.describe(e)
		index, inLocal := localOf(e)
		if e.Tag == dwarf.TagFormalParameter {
			positional = positional && scalar && (!inLocal || int(index) == len(params) || int(index) >= numParams)
			params = append(params, local)
		}
		// A variable may take over a parameter's local, but a frame shows what was passed in it.
		if inLocal && scalar && (e.Tag == dwarf.TagFormalParameter || int(index) >= numParams) {
			if _, shared := placed[index]; shared {
				local = Local{}
			}
			placed[index] = local
		}
	}
	for i := 0; positional && len(params) == numParams && i < numParams; i++ {
		placed[uint32(i)] = params[i]
	}
	for index, local := range placed {
		if local.Name != "" {
			locals.set(index, local)
		}
	}
	return nil
}

// localOf returns the local that is a variable's whole location.
func localOf(e *dwarf.Entry) (uint32, bool) {
	const opWasmLocation, kindLocal, opStackValue = 0xed, 0, 0x9f
	expr, _ := e.Val(dwarf.AttrLocation).([]byte)
	if len(expr) < 2 || expr[0] != opWasmLocation || expr[1] != kindLocal {
		return 0, false
	}
	r := wire.NewReader(expr[2:])
	index := r.Uint32()
	return index, len(r.Rest()) == 1 && r.Rest()[0] == opStackValue
}

// describe returns the name of a variable or a function, and how to read its value. It reports
// whether that is one wasm value, or none at all.
func (v *variableReader) describe(e *dwarf.Entry) (local Local, scalar bool) {
	const unsigned, unsignedChar = 7, 8 // DW_ATE_*
	const maxSteps = 32                 // against cycles
	inType := false
	for range maxSteps {
		if !inType && local.Name == "" {
			local.Name, _ = e.Val(dwarf.AttrName).(string)
		}
		switch e.Tag {
		case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
			local.Pointer = true
			return local, true
		case dwarf.TagBaseType, dwarf.TagEnumerationType:
			encoding, _ := e.Val(dwarf.AttrEncoding).(int64)
			size, _ := e.Val(dwarf.AttrByteSize).(int64)
			local.Unsigned = encoding == unsigned || encoding == unsignedChar
			return local, 0 < size && size <= 8
		case dwarf.TagSubprogram, dwarf.TagFormalParameter, dwarf.TagVariable,
			dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType:
		default:
			return local, false
		}
		var next dwarf.Offset
		for _, attr := range [...]dwarf.Attr{dwarf.AttrAbstractOrigin, dwarf.AttrSpecification, dwarf.AttrType} {
			if offset, ok := e.Val(attr).(dwarf.Offset); ok {
				next, inType = offset, attr == dwarf.AttrType
			}
		}
		if next == 0 {
			return local, e.Tag == dwarf.TagSubprogram
		}
		e, _ = v.types.at(next)
		if e == nil {
			break
		}
	}
	return local, false
}
