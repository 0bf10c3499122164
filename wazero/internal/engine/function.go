package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/pithwasm/pith"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/definition"
	"github.com/tetratelabs/wazero/internal/sealed"
)

// A callee is what all the function values for one of a module's functions share.
type callee struct {
	sig        definition.Signature
	stackWords int
	call       func(context.Context, []uint64) error
	// index is known only for a function that was found among the exports.
	index    uint32
	hasIndex bool
}

// A function is an [api.Function].
type function struct {
	sealed.WazeroOnlyType
	*callee
	module *Module
	// detached is here so that a call need not allocate one.
	detached detached
}

// newFunction takes a function of the module's store, and its index if that is known.
func (m *Module) newFunction(native *pith.Func, index *uint32) *function {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.callees[native]
	if c == nil || index != nil && !c.hasIndex {
		c = m.group.bind(native)
		if index != nil {
			c.index, c.hasIndex = *index, true
		}
		if m.callees == nil {
			m.callees = map[*pith.Func]*callee{}
		}
		m.callees[native] = c
	}
	return &function{callee: c, module: m}
}

func (g *group) bind(native *pith.Func) *callee {
	t := native.Type()
	c := &callee{sig: signatureOf(t)}
	c.stackWords = c.sig.StackWords()
	if !hasReferences(c.sig) {
		c.call, _ = pith.BindBits(native) // It fails for nothing else.
		return c
	}
	c.call = func(ctx context.Context, stack []uint64) error {
		values, err := g.decode(t.Params, stack)
		if err == nil {
			values, err = native.Call(ctx, values...)
		}
		g.encode(stack, values)
		return err
	}
	return c
}

func (f *function) Definition() api.FunctionDefinition {
	if f.hasIndex {
		return f.module.code.program.functions()[f.index]
	}
	name := f.module.code.name
	return &definition.Function{Export: definition.Export{Module: name}, Signature: f.sig, Debug: name + ".?"}
}

func (f *function) Call(ctx context.Context, params ...uint64) ([]uint64, error) {
	if err := f.sig.CheckParams(params); err != nil {
		return nil, err
	}
	stack := make([]uint64, f.stackWords)
	copy(stack, params)
	if err := f.CallWithStack(ctx, stack); err != nil {
		return nil, err
	}
	return stack[:definition.Words(f.sig.Results)], nil
}

func (f *function) CallWithStack(ctx context.Context, stack []uint64) error {
	if len(stack) < f.stackWords {
		return f.sig.ShortStack(stack)
	}
	if exit := f.module.exit.Load(); exit != nil {
		return exit
	}
	var err error
	if f.module.life != nil && f.module.group.linked.Load() {
		err = f.runUntilClosed(ctx, stack)
	} else {
		err = f.run(ctx, stack)
	}
	if err != nil {
		return err
	}
	if exit := f.module.exit.Load(); exit != nil {
		return exit
	}
	return nil
}

// run makes the call, even if the module is closed.
func (f *function) run(ctx context.Context, stack []uint64) error {
	g := f.module.group
	if !g.listened.Load() {
		return f.enter(ctx, stack)
	}
	depth := g.heardDepth()
	err := f.enter(ctx, stack)
	g.abortAbove(hostContext(ctx), depth, cmp.Or(err, errUnwound))
	return err
}

func (f *function) enter(ctx context.Context, stack []uint64) (err error) {
	outer := f.detached // A host function may call the function that it was called from.
	defer func() {
		f.detached = outer
		if value := recover(); value != nil {
			err = escaped(value)
		}
	}()
	guestCtx := f.module.guestContext(ctx, &f.detached)
	err = f.call(guestCtx, stack)
	if err != nil {
		if err == pith.ErrBusy { //nolint:errorlint // One that is wrapped is a host function's own.
			err = f.module.whenIdle(func() error { return f.call(guestCtx, stack) })
		}
		err = f.module.explain(ctx, err)
	}
	return err
}

// LookupFunction returns an element of a table that the module exports. It panics where call_indirect would trap.
func (m *Module) LookupFunction(table, offset uint32, want definition.Signature) api.Function {
	var element pith.Value
	t := m.exportedTable(table)
	err := m.whenIdle(func() (err error) {
		element, err = t.Get(uint64(offset))
		return err
	})
	if exit := m.exit.Load(); err != nil && exit != nil {
		panic(exit)
	}
	if err != nil || element.IsNull() || valueTypeOf(element.Type()) != definition.Funcref {
		panic(trapWords(pith.TrapNullElement))
	}
	f := m.newFunction(element.FuncRef(), nil)
	if !bytes.Equal(f.sig.Params, want.Params) || !bytes.Equal(f.sig.Results, want.Results) {
		panic(trapWords(pith.TrapSignature))
	}
	return f
}

func (m *Module) exportedTable(index uint32) *pith.Table {
	if name, ok := m.code.program.index.tables[index]; ok {
		return m.instance().Table(name)
	}
	for _, s := range m.sources {
		if s.export.kind != api.ExternTypeTable {
			continue
		}
		if index == 0 {
			return s.module.instance().Table(s.Name)
		}
		index--
	}
	panic(fmt.Errorf("%w: table index out of range: Pith can look only in a table that is exported or imported", errors.ErrUnsupported))
}
