package decode

import (
	"strings"

	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/wasm"
)

// The bytes that begin a type. The primitive ones count down from codeBool, in the order of wit.Kind.
const (
	codeBool, codeString = 0x7f, 0x73

	codeRecord       = 0x72
	codeVariant      = 0x71
	codeList         = 0x70
	codeTuple        = 0x6f
	codeFlags        = 0x6e
	codeEnum         = 0x6d
	codeOption       = 0x6b
	codeResult       = 0x6a
	codeOwn          = 0x69
	codeBorrow       = 0x68
	codeFixedList    = 0x67
	codeStream       = 0x66
	codeFuture       = 0x65
	codeErrorContext = 0x64
	codeMap          = 0x63
	codeAsyncFunc    = 0x43
	codeInstance     = 0x42
	codeComponent    = 0x41
	codeFunc         = 0x40
	codeResource     = 0x3f
)

func (d *decoder) typeDefinition() {
	switch code := d.u8(); code {
	case codeResource:
		d.resource()
	case codeFunc:
		d.add(SortType, d.funcType())
	case codeAsyncFunc:
		d.refuse(FeatureAsync)
	case codeComponent:
		d.add(SortType, d.declarations(wit.Component))
	case codeInstance:
		d.add(SortType, d.declarations(wit.Instance))
	default:
		if t := d.primitive(code); t != nil {
			d.add(SortType, t)
		} else {
			d.add(SortType, d.newType(d.compound(code)))
		}
	}
}

// primitive returns nil if code is not that of a primitive type.
func (d *decoder) primitive(code byte) *wit.Type {
	if code == codeErrorContext {
		d.refuse(FeatureErrorContext)
	}
	if code < codeString || code > codeBool {
		return nil
	}
	return d.primitives[wit.Bool+wit.Kind(codeBool-code)]
}

func (d *decoder) valType() *wit.Type {
	if t := d.primitive(d.peek()); t != nil {
		d.u8()
		return t
	}
	start, code := d.in.Offset(), d.peek()
	i, types := d.in.S33(), d.scope.types[SortType]
	d.check()
	switch {
	case i < 0:
		d.failAt(start, "malformed value type %#02x", code)
	case i >= int64(len(types)):
		d.failAt(start, "unknown type %d: there are %d so far", i, len(types))
	case !types[i].Kind.IsValue():
		d.failAt(start, "type %d is not that of a value: it is of the kind %v", i, types[i].Kind)
	}
	return types[i]
}

func (d *decoder) optionalType() *wit.Type {
	if !d.present("optional type") {
		return nil
	}
	return d.valType()
}

func (d *decoder) compound(code byte) wit.Type {
	none := func() *wit.Type { return nil }
	switch code {
	case codeRecord:
		return d.labelled(wit.Record, "field", d.valType)
	case codeVariant:
		return d.labelled(wit.Variant, "case", d.caseType)
	case codeEnum:
		return d.labelled(wit.Enum, "case", none)
	case codeFlags:
		return d.labelled(wit.Flags, "flag", none)
	case codeTuple:
		return d.tuple()
	case codeList:
		return wit.Type{Kind: wit.List, Elem: d.valType()}
	case codeMap:
		return d.mapType()
	case codeOption:
		return wit.Type{Kind: wit.Option, Fields: []wit.Field{{Name: "none"}, {Name: "some", Type: d.valType()}}}
	case codeResult:
		return wit.Type{Kind: wit.Result, Fields: []wit.Field{{Name: "ok", Type: d.optionalType()}, {Name: "err", Type: d.optionalType()}}}
	case codeOwn:
		return wit.Type{Kind: wit.Own, Elem: d.typeOfKind(wit.Resource)}
	case codeBorrow:
		return wit.Type{Kind: wit.Borrow, Elem: d.typeOfKind(wit.Resource)}
	case codeFixedList:
		d.refuse(FeatureFixedLists)
	case codeStream, codeFuture:
		d.refuse(FeatureStreams)
	}
	d.malformed("type", code)
	return wit.Type{}
}

// labelled reads the members of a type, each of which is a label and what member reads.
func (d *decoder) labelled(kind wit.Kind, what string, member func() *wit.Type) wit.Type {
	fields := make([]wit.Field, d.count(what+"s"))
	switch {
	case len(fields) == 0 && kind != wit.Func:
		d.fail("the %v type must have at least one %s", kind, what)
	case len(fields) > maxFlags && kind == wit.Flags:
		d.fail("a type cannot have more than %d flags", maxFlags)
	}
	seen := make(map[string]string, len(fields))
	for i := range fields {
		name := d.name()
		d.checkLabel(what+" name", name)
		if earlier, ok := seen[strings.ToLower(name)]; ok {
			d.fail("the %s name %q conflicts with %q", what, name, earlier)
		}
		seen[strings.ToLower(name)] = name
		fields[i] = wit.Field{Name: name, Type: member()}
	}
	return wit.Type{Kind: kind, Fields: fields}
}

func (d *decoder) caseType() *wit.Type {
	t := d.optionalType()
	d.expect("end of a case", 0)
	return t
}

func (d *decoder) tuple() wit.Type {
	fields := make([]wit.Field, d.count("types"))
	if len(fields) == 0 {
		d.fail("a tuple must have at least one type")
	}
	for i := range fields {
		fields[i].Type = d.valType()
	}
	return wit.Type{Kind: wit.Tuple, Fields: fields}
}

func (d *decoder) mapType() wit.Type {
	key, value := d.valType(), d.valType()
	if key.Kind > wit.String || key.Kind == wit.F32 || key.Kind == wit.F64 {
		d.fail("the key of a map cannot be of the kind %v", key.Kind)
	}
	return wit.Type{Kind: wit.Map, Elem: d.newType(wit.Type{Kind: wit.Tuple, Fields: []wit.Field{{Type: key}, {Type: value}}})}
}

func (d *decoder) funcType() *wit.Type {
	t := d.labelled(wit.Func, "parameter", d.valType)
	if d.present("list of results") {
		d.expect("list of results", 0)
		return d.newType(t)
	}
	t.Elem = d.valType()
	if t.Elem.Traits&wit.HasBorrow != 0 {
		d.fail("a function's result cannot have a borrow in it")
	}
	return d.newType(t)
}

func (d *decoder) resource() {
	const codeI32, codeI64 = 0x7f, 0x7e
	s := d.scope
	if s.component == nil {
		d.fail("a resource can be defined only in a component, not in a type")
	}
	switch code := d.u8(); code {
	case codeI32:
	case codeI64:
		d.refuse(FeatureMemory64)
	default:
		d.fail("a resource must be represented by an i32")
	}
	step := Step{Op: OpResource, Sort: SortType, Type: newResource(""), Index: None}
	if d.present("optional destructor") {
		step.Index = d.index(SortCoreFunc)
		d.checkCoreFunc("the destructor", step.Index, wasm.FuncType{Params: []wasm.ValType{wasm.I32}})
	}
	s.defines, s.local[step.Type.Identity] = append(s.defines, step.Type.Identity), true
	d.define(step)
}

func newResource(name string) *wit.Type {
	return wit.New(wit.Type{Kind: wit.Resource, Identity: &wit.Identity{Name: name}})
}

// declarations reads the type of a component or an instance.
func (d *decoder) declarations(kind wit.Kind) *wit.Type {
	start := d.at
	d.enter(kind, nil)
	d.each("declarations", func() {
		switch code := d.u8(); {
		case code == 0x00:
			d.coreType()
		case code == 0x01:
			d.typeDefinition()
		case code == 0x02:
			d.alias()
		case code == 0x03 && kind == wit.Component:
			d.importDeclaration()
		case code == 0x04:
			d.exportDeclaration()
		default:
			d.malformed("declaration", code)
		}
	})
	d.at = start
	return d.leave()
}
