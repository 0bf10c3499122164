package fuse

import (
	"errors"
	"fmt"

	"github.com/pithwasm/pith/internal/component/decode"
	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/wasm"
)

// wiring is what instantiating the component would make, each list in that order.
type wiring struct {
	root          *instance
	coreInstances []*coreInstance
	// hostCalls are the lowers of the component's own imports.
	hostCalls []*canon
	// resources is by wit.Identity.Index.
	resources []resource
}

// An item is an entry of an index space. Its sort says which field counts.
type item struct {
	core      coreItem
	module    *decode.Module
	component closure
	function  *function
	resource  *wit.Identity // nil for any other type
	// exports are those of an instance. A core one may be an instance of a module instead.
	exports      map[string]item
	coreInstance *coreInstance
}

// A closure is a component with the instance that it was defined in, which its outer aliases refer to.
type closure struct {
	*decode.Component
	outer *instance
}

// instance is an instance of a component.
type instance struct {
	number uint32
	// parent instantiated it, and outer defined its component.
	parent, outer *instance
	spaces        [decode.NumSorts][]item
	// types turns the resources that validation knew into those of this instance.
	types *wit.Substitution
}

// A coreItem is a function, table, memory, global or tag: one that an instance defines, or a canonical
// function. The zero value is none.
type coreItem struct {
	owner *coreInstance
	index uint32
	canon *canon
}

type coreInstance struct {
	*unit
	imports [wasm.ExternTag + 1][]coreItem
	// entangled is set if it shares a table, a global or a tag with another.
	entangled bool
	placement
}

// A side is the canonical options at one end of a call.
type side struct {
	instance        *instance
	encoding        wit.Encoding
	memory, realloc coreItem
}

// function is a function of a component. The host's has only a name, which is its path.
type function struct {
	name             string
	typ              *wit.Type
	side             side
	core, postReturn coreItem
}

func (fn *function) isHost() bool { return fn.side.instance == nil }

// canon is a core function that a component defines: a lower of callee, or a built-in of the resource typ.
type canon struct {
	op     decode.Op
	typ    *wit.Type
	side   side
	callee *function
	// hostCall is the import through which a lower reaches the host.
	hostCall wasm.FuncIndex
}

type resource struct {
	implementer *instance // nil for the host
	destructor  coreItem
}

func (f *fuser) newResource(name, path string, r resource) *wit.Identity {
	id := &wit.Identity{Name: name, Index: uint32(len(f.resources))}
	f.resources = append(f.resources, r)
	f.manifest.Resources = append(f.manifest.Resources, manifest.Resource{Identity: id, Path: path})
	return id
}

// wireRoot instantiates the outermost component with stand-ins for its imports, and returns its exports.
func (f *fuser) wireRoot() map[string]item {
	t, root := f.file.Root.Type, f.newInstance(nil, nil)
	f.root = root
	exports := f.instantiate(root, f.file.Root, f.hostItems(root, "", t.Imports))
	t = root.types.Apply(t)
	f.manifest.World = wit.New(wit.Type{Kind: wit.Component, Imports: f.callable(t.Imports), Exports: f.callable(t.Exports)})
	return exports
}

func (f *fuser) hostItems(root *instance, prefix string, imports []wit.Extern) map[string]item {
	items := map[string]item{}
	for _, e := range imports {
		f.work(1 + len(prefix)/stepBytes)
		switch path := prefix + e.Name; {
		case e.Abstract:
			root.types.Resources[e.Type.Identity] = f.newResource(e.Name, path, resource{})
			fallthrough
		case e.IsType:
			items[e.Name] = item{resource: root.types.Resources[e.Type.Identity]}
		case e.Type.Kind == wit.Func:
			items[e.Name] = item{function: &function{name: path}}
		case e.Type.Kind == wit.Instance:
			items[e.Name] = item{exports: f.hostItems(root, path+manifest.Separator, e.Type.Exports)}
		default:
			panic(failure{fmt.Errorf("%w: the component imports the %v %q, but Pith compiles a component whole; compose it with that first", errors.ErrUnsupported, e.Type.Kind, path)})
		}
	}
	return items
}

// callable leaves out the imports or exports that mean nothing to a host, and names the guest's resources.
func (f *fuser) callable(externs []wit.Extern) (kept []wit.Extern) {
	for _, e := range externs {
		f.work(1)
		switch kind := e.Type.Kind; {
		case kind == wit.Instance && !e.IsType:
			e.Type = wit.New(wit.Type{Kind: kind, Exports: f.callable(e.Type.Exports)})
		case kind == wit.Resource && e.Type.Identity.Name == "":
			e.Type.Identity.Name = e.Name
		case kind > wit.Func, kind == wit.Func && e.IsType:
			continue
		}
		kept = append(kept, e)
	}
	return kept
}

func (f *fuser) countInstance() {
	bound("instances", int(f.manifest.Instances)+len(f.coreInstances), manifest.MaxInstances)
}

func (f *fuser) newInstance(parent, outer *instance) *instance {
	f.manifest.Instances++
	f.countInstance()
	return &instance{number: f.manifest.Instances - 1, parent: parent, outer: outer, types: wit.NewSubstitution(f.visit)}
}

// instantiate takes the steps of c, and returns its exports.
func (f *fuser) instantiate(inst *instance, c *decode.Component, args map[string]item) map[string]item {
	exports := map[string]item{}
	for i := range c.Steps {
		step := &c.Steps[i]
		f.work(1 + len(step.Args))
		var made item
		switch step.Op {
		case decode.OpImport:
			made = args[step.Name]
			f.bind(inst, step.Type, step.Sort == decode.SortType, made)
		case decode.OpExport:
			made = inst.item(step.Args[0])
			exports[step.Args[0].Name] = made
			f.bind(inst, step.Type, step.Sort == decode.SortType, made)
			if made.function != nil && made.function.name == "" {
				made.function.name = step.Args[0].Name
			}
		default:
			made = f.define(inst, step)
		}
		if step.Sort != decode.SortType {
			inst.spaces[step.Sort] = append(inst.spaces[step.Sort], made)
		}
	}
	return exports
}

// bind notes what the resources in t stand for, given the thing that has that type.
func (f *fuser) bind(inst *instance, t *wit.Type, isType bool, it item) {
	switch {
	case t.Kind == wit.Resource:
		inst.types.Resources[t.Identity] = it.resource
	case t.Kind == wit.Instance && !isType && t.Traits&wit.HasResource != 0:
		f.work(len(t.Exports))
		for _, e := range t.Exports {
			f.bind(inst, e.Type, e.IsType, it.exports[e.Name])
		}
	}
}

func (inst *instance) item(r decode.Ref) item {
	if r.Sort == decode.SortType {
		return item{resource: inst.types.Resources[r.Type.Identity]}
	}
	return inst.spaces[r.Sort][r.Index]
}

func (inst *instance) items(refs []decode.Ref) map[string]item {
	items := make(map[string]item, len(refs))
	for _, r := range refs {
		items[r.Name] = inst.item(r)
	}
	return items
}

func (inst *instance) coreItem(sort decode.Sort, index uint32) coreItem {
	if index == decode.None {
		return coreItem{}
	}
	return inst.spaces[sort][index].core
}

func (inst *instance) side(o decode.Options) side {
	return side{inst, o.Encoding, inst.coreItem(decode.SortCoreMemory, o.Memory), inst.coreItem(decode.SortCoreFunc, o.Realloc)}
}

func (f *fuser) define(inst *instance, step *decode.Step) (made item) {
	switch step.Op {
	case decode.OpModule:
		made.module = step.Module
	case decode.OpComponent:
		made.component = closure{step.Component, inst}
	case decode.OpInstantiateCore:
		made.coreInstance = f.instantiateCore(inst.spaces[decode.SortModule][step.Index].module, inst.items(step.Args))
	case decode.OpInstantiate:
		c := inst.spaces[decode.SortComponent][step.Index].component
		made.exports = f.instantiate(f.newInstance(inst, c.outer), c.Component, inst.items(step.Args))
		f.bind(inst, step.Type, false, made)
	case decode.OpBundle:
		made.exports = inst.items(step.Args)
	case decode.OpAlias:
		holder := decode.SortInstance
		if step.Sort <= decode.SortCoreTag {
			holder = decode.SortCoreInstance
		}
		made = inst.spaces[holder][step.Index].export(step.Name)
	case decode.OpOuter:
		for range step.Levels {
			inst = inst.outer
		}
		made = inst.spaces[step.Sort][step.Index]
	case decode.OpResource:
		inst.types.Resources[step.Type.Identity] = f.newResource("", "", resource{inst, inst.coreItem(decode.SortCoreFunc, step.Index)})
	case decode.OpLift:
		made.function = &function{
			typ: inst.types.Apply(step.Type), side: inst.side(step.Options),
			core: inst.coreItem(decode.SortCoreFunc, step.Index), postReturn: inst.coreItem(decode.SortCoreFunc, step.Options.PostReturn),
		}
	case decode.OpLower:
		c := &canon{op: step.Op, typ: inst.types.Apply(step.Type), side: inst.side(step.Options), callee: inst.spaces[decode.SortFunc][step.Index].function}
		if c.callee.isHost() {
			f.hostCalls = append(f.hostCalls, c)
		}
		made.core.canon = c
	default:
		made.core.canon = &canon{op: step.Op, typ: inst.types.Apply(step.Type), side: side{instance: inst}}
	}
	return made
}

func (it item) export(name string) item {
	if it.coreInstance == nil {
		return it.exports[name]
	}
	e := it.coreInstance.exports[name]
	return item{core: it.coreInstance.item(e.Kind, e.Index)}
}

// item returns what an index stands for.
func (c *coreInstance) item(kind wasm.ExternKind, index uint32) coreItem {
	if imports := c.imports[kind]; int(index) < len(imports) {
		return imports[index]
	}
	return coreItem{owner: c, index: index}
}

func (f *fuser) instantiateCore(m *decode.Module, args map[string]item) *coreInstance {
	c := &coreInstance{unit: f.unitOf(m)}
	c.instances = append(c.instances, c)
	f.coreInstances = append(f.coreInstances, c)
	f.countInstance()
	f.work(len(m.Imports))
	for _, im := range m.Imports {
		given := args[im.Module].export(im.Name).core
		c.imports[im.Kind] = append(c.imports[im.Kind], given)
		if im.Kind != wasm.ExternFunc && im.Kind != wasm.ExternMemory {
			c.entangled, given.owner.entangled = true, true
		}
	}
	return c
}
