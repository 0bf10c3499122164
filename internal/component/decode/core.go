package decode

import (
	"bytes"

	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/wasm"
)

// module reads a section that is a core module.
func (d *decoder) module() {
	m := &Module{Index: len(d.file.Modules), Offset: d.in.Offset()}
	m.Bytes = d.bytes(uint32(len(d.in.Rest())))
	if !bytes.HasPrefix(m.Bytes, []byte(coreHeader)) {
		d.failAt(m.Offset, "core module %d begins with %q, not %q", m.Index, m.Bytes[:min(len(m.Bytes), len(coreHeader))], coreHeader)
	}
	var err error
	if m.Module, err = wasm.DecodeMetered(m.Bytes, d.meter); err == nil {
		m.Uses, err = m.ValidateBodiesMetered(d.meter)
	}
	if err != nil {
		d.failInModule(m, err)
	}
	if d.file.CoreTypes.Len()+len(m.Types) > wasm.MaxTypes {
		d.fail("too many core types in all: the limit is %d", wasm.MaxTypes)
	}
	m.Name, m.FirstType = m.OwnName(), d.file.CoreTypes.Adopt(m.Module)
	for _, s := range m.Sections {
		if s.ID != wasm.SectionCustom {
			d.file.Sections = append(d.file.Sections, s)
		}
	}

	var t coreDeclarations
	for _, im := range m.Imports {
		d.declareCore(&t, true, wit.CoreExtern{Module: im.Module, Name: im.Name, Type: m.ExternType(im.Kind, im.Index, m.FirstType)})
	}
	for _, e := range m.Exports {
		d.declareCore(&t, false, wit.CoreExtern{Name: e.Name, Type: m.ExternType(e.Kind, e.Index, m.FirstType)})
	}
	d.file.Modules = append(d.file.Modules, m)
	d.scope.modules[uint32(d.scope.size(SortModule))] = m
	d.define(Step{Op: OpModule, Sort: SortModule, Type: d.moduleType(&t), Module: m})
}

// coreDeclarations is the type of a core module or instance, as far as it has been read.
type coreDeclarations struct {
	wit.CoreModule
	seen map[externKey]bool
}

func (d *decoder) declareCore(t *coreDeclarations, isImport bool, e wit.CoreExtern) {
	key := externKey{isImport, e.Module, e.Name}
	switch {
	case t.seen[key] && isImport:
		d.fail("duplicate import %q %q, which a core module in a component may not have", e.Module, e.Name)
	case t.seen[key]:
		d.fail("duplicate export name %q", e.Name)
	case isImport:
		t.Imports = append(t.Imports, e)
	default:
		t.Exports = append(t.Exports, e)
	}
	if t.seen == nil {
		t.seen = map[externKey]bool{}
	}
	t.seen[key] = true
}

func (d *decoder) moduleType(t *coreDeclarations) *wit.Type {
	return d.newType(wit.Type{Kind: wit.Module, Core: &wit.CoreModule{Imports: t.Imports, Exports: t.Exports}})
}

const codeModuleType = 0x50

func (d *decoder) coreType() {
	s := d.scope
	d.checkRoom(SortCoreType)
	if d.peek() != codeModuleType {
		s.coreTypes = d.coreGroup(s.coreTypes)
		return
	}
	d.u8()
	s.moduleTypes[uint32(len(s.coreTypes))] = d.moduleDeclarations()
	s.coreTypes = append(s.coreTypes, wasm.NotAType)
}

// coreGroup reads a recursion group. A subtype that is not final begins as the type of a module does,
// so it has a zero before it.
func (d *decoder) coreGroup(types []wasm.TypeIndex) []wasm.TypeIndex {
	if d.peek() == 0 {
		d.u8()
		if d.peek() != codeModuleType {
			d.malformed("core type", d.u8())
		}
	}
	start := d.in.Offset()
	types = d.file.CoreTypes.ReadGroup(&d.in, types)
	d.check()
	d.meter.Keep(memberBytes * int(d.in.Offset()-start))
	return types
}

func (d *decoder) moduleDeclarations() *wit.Type {
	var t coreDeclarations
	var types []wasm.TypeIndex
	declare := func(isImport bool, e wit.CoreExtern) {
		e.Type = d.file.CoreTypes.ReadExtern(&d.in, types)
		d.check()
		d.declareCore(&t, isImport, e)
	}
	d.each("declarations", func() {
		switch code := d.u8(); code {
		case 0x00:
			declare(true, wit.CoreExtern{Module: d.name(), Name: d.name()})
		case 0x01:
			if d.peek() == codeModuleType {
				d.fail("the type of a core module cannot declare another")
			}
			types = d.coreGroup(types)
		case 0x02:
			types = append(types, d.coreTypeAlias(types))
		case 0x03:
			declare(false, wit.CoreExtern{Name: d.name()})
		default:
			d.malformed("declaration of a core module", code)
		}
	})
	return d.moduleType(&t)
}

// coreTypeAlias reads an alias in the type of a module, which has the given types so far.
func (d *decoder) coreTypeAlias(types []wasm.TypeIndex) wasm.TypeIndex {
	d.expect("sort of an alias in the type of a core module", 0x10)
	d.expect("target of an alias in the type of a core module", 0x01)
	from, _ := d.outerScope(&scope{outer: d.scope, coreTypes: types}, d.u32())
	t := from.coreTypes[d.indexIn(from, SortCoreType)]
	if t == wasm.NotAType {
		d.fail("the type of a core module cannot refer to another")
	}
	return t
}

func (d *decoder) coreInstance() {
	switch code := d.u8(); code {
	case 0x00:
		d.instantiateCore()
	case 0x01:
		d.bundleCore()
	default:
		d.malformed("core instance", code)
	}
}

// instantiateCore gives the instance the type of its module, of which only the exports count from then on.
func (d *decoder) instantiateCore() {
	step := Step{Op: OpInstantiateCore, Sort: SortCoreInstance}
	step.Index, step.Type = d.typeOf(SortModule)
	given := map[string]*wit.Type{}
	for range d.count("arguments") {
		arg := Ref{Name: d.name(), Sort: SortCoreInstance}
		d.expect("sort of a core module's argument", 0x12)
		if given[arg.Name] != nil {
			d.fail("duplicate argument %q", arg.Name)
		}
		arg.Index, given[arg.Name] = d.typeOf(SortCoreInstance)
		step.Args = append(step.Args, arg)
	}
	for _, want := range step.Type.Core.Imports {
		d.workOnName(want.Module)
		from := given[want.Module]
		if from == nil {
			d.fail("missing argument %q for core module %d", want.Module, step.Index)
		}
		i, ok := d.find(from, externKey{name: want.Name})
		if !ok {
			d.fail("the argument %q has no export named %q", want.Module, want.Name)
		}
		if why := d.file.CoreTypes.Mismatch(from.Core.Exports[i].Type, want.Type); why != "" {
			d.fail("type mismatch in the import %q %q: %s", want.Module, want.Name, why)
		}
	}
	d.define(step)
}

func (d *decoder) bundleCore() {
	step := Step{Op: OpBundle, Sort: SortCoreInstance}
	var t coreDeclarations
	for range d.count("exports") {
		e := Ref{Name: d.name(), Sort: d.coreSort()}
		if e.Sort > SortCoreTag {
			d.fail("a core instance cannot export a %v", e.Sort)
		}
		e.Index = d.index(e.Sort)
		d.declareCore(&t, false, wit.CoreExtern{Name: e.Name, Type: d.scope.core[e.Sort][e.Index]})
		step.Args = append(step.Args, e)
	}
	step.Type = d.moduleType(&t)
	d.define(step)
}
