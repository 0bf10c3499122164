package engine

import (
	"errors"
	"fmt"

	"github.com/pithwasm/pith"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/sealed"
)

type global struct {
	module *Module
	native *pith.Global
}

func (g global) Type() api.ValueType { return valueTypeOf(g.native.Type().Value) }

// Get returns the low half of a vector, and zero if the module was closed while another goroutine was running it.
func (g global) Get() uint64 {
	var words [2]uint64
	if v, err := g.module.valueOf(g.native); err == nil {
		g.module.group.encode(words[:], []pith.Value{v})
	}
	return words[0]
}

func (g global) String() string {
	switch g.Type() {
	case api.ValueTypeF32:
		return fmt.Sprintf("global(%f)", api.DecodeF32(g.Get()))
	case api.ValueTypeF64:
		return fmt.Sprintf("global(%f)", api.DecodeF64(g.Get()))
	}
	return fmt.Sprintf("global(%d)", g.Get())
}

type mutableGlobal struct {
	sealed.WazeroOnlyType
	global
}

func (g mutableGlobal) Set(word uint64) {
	values, err := g.module.group.decode([]pith.ValueType{g.native.Type().Value}, []uint64{word, 0})
	if err == nil {
		err = g.module.whenIdle(func() error { return g.native.Set(values[0]) })
	}
	if errors.Is(err, pith.ErrClosed) {
		g.module.keepValue(g.native, values[0])
	} else if err != nil {
		panic(err)
	}
}

func (m *Module) valueOf(g *pith.Global) (v pith.Value, err error) {
	err = m.whenIdle(func() (err error) {
		v, err = g.Get()
		return err
	})
	if err != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		if last, ok := m.lastValues[g]; ok {
			return last, nil
		}
	}
	return v, err
}

// keepGlobals lets a host read the globals of a guest that has exited.
func (m *Module) keepGlobals() {
	for _, e := range m.code.program.index.exports {
		if e.kind != api.ExternTypeGlobal || m.inst == nil {
			continue
		}
		g := m.inst.Global(e.name)
		if v, err := g.Get(); err == nil {
			m.keepValue(g, v)
		}
	}
}

func (m *Module) keepValue(g *pith.Global, v pith.Value) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lastValues == nil {
		m.lastValues = map[*pith.Global]pith.Value{}
	}
	m.lastValues[g] = v
}
