package decode

import (
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/wasm"
)

// A scope is a component, or the type of a component or an instance, as far as it has been read.
type scope struct {
	outer *scope
	depth int
	// kind is wit.Component or wit.Instance, and component is nil for a type.
	kind      wit.Kind
	component *Component

	// core has the index spaces up to SortCoreTag, and types those from SortCoreInstance on.
	core  [SortCoreTag + 1][]wasm.ExternType
	types [NumSorts][]*wit.Type
	// coreTypes has wasm.NotAType in the places of moduleTypes.
	coreTypes   []wasm.TypeIndex
	moduleTypes map[uint32]*wit.Type
	// modules has the core modules that it holds itself, by their indexes here.
	modules map[uint32]*Module

	imports, exports namespace
	// defines has the resources that it brings in other than by import, and local those that it implements.
	defines []*wit.Identity
	local   map[*wit.Identity]bool
}

// enter begins a scope.
func (d *decoder) enter(kind wit.Kind, c *Component) {
	s := &scope{
		outer: d.scope, depth: 1, kind: kind, component: c, imports: newNamespace("import"), exports: newNamespace("export"),
		moduleTypes: map[uint32]*wit.Type{}, modules: map[uint32]*Module{}, local: map[*wit.Identity]bool{},
	}
	if s.outer != nil {
		s.depth += s.outer.depth
	}
	if s.depth > MaxNesting {
		d.fail("components and their types are nested too deeply: the limit is %d", MaxNesting)
	}
	d.scope = s
}

// leave ends it, and returns its type.
func (d *decoder) leave() *wit.Type {
	s := d.scope
	d.scope = s.outer
	return d.newType(wit.Type{Kind: s.kind, Imports: s.imports.list, Exports: s.exports.list, Defines: s.defines})
}

func (s *scope) size(sort Sort) int {
	switch {
	case sort <= SortCoreTag:
		return len(s.core[sort])
	case sort == SortCoreType:
		return len(s.coreTypes)
	}
	return len(s.types[sort])
}

// indexIn reads an index into a space of scope s.
func (d *decoder) indexIn(s *scope, sort Sort) uint32 {
	start := d.in.Offset()
	i := d.u32()
	if int64(i) >= int64(s.size(sort)) {
		d.failAt(start, "unknown %v %d: there are %d so far", sort, i, s.size(sort))
	}
	return i
}

func (d *decoder) index(sort Sort) uint32 { return d.indexIn(d.scope, sort) }

// typeOf reads an index of a sort from SortCoreInstance on, and also returns the entry's type.
func (d *decoder) typeOf(sort Sort) (uint32, *wit.Type) {
	i := d.index(sort)
	return i, d.scope.types[sort][i]
}

// typeOfKind reads the index of a type that must be of some kind.
func (d *decoder) typeOfKind(kind wit.Kind) *wit.Type {
	i, t := d.typeOf(SortType)
	if t.Kind != kind {
		d.fail("type %d is of the kind %v, not %v", i, t.Kind, kind)
	}
	return t
}

func (d *decoder) checkRoom(sort Sort) {
	if d.scope.size(sort) >= MaxEntries {
		d.fail("too many entries of the sort %v: the limit is %d", sort, MaxEntries)
	}
}

// add appends an entry of type t to an index space from SortCoreInstance on.
func (d *decoder) add(sort Sort, t *wit.Type) {
	d.checkRoom(sort)
	d.scope.types[sort] = append(d.scope.types[sort], t)
}

// define adds what a step makes, and keeps the step if it is in a component.
func (d *decoder) define(step Step) {
	d.add(step.Sort, step.Type)
	d.record(step)
}

// defineCore is define for the sorts up to SortCoreTag.
func (d *decoder) defineCore(step Step, t wasm.ExternType) {
	step.Sort = Sort(t.Kind)
	d.checkRoom(step.Sort)
	d.scope.core[step.Sort] = append(d.scope.core[step.Sort], t)
	d.record(step)
}

func (d *decoder) record(step Step) {
	if c := d.scope.component; c != nil {
		step.Offset = d.at
		c.Steps = append(c.Steps, step)
	}
}
