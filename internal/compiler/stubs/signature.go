package stubs

import (
	"fmt"
	"strings"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// signatureID numbers the signatures that differ in how values are passed.
type signatureID uint32

// typeList has an ir.Type in each byte, so that it can be a key.
type typeList string

type signature struct{ params, results typeList }

func (m *Maker) typeListOf(types []wasm.ValType) typeList {
	list := make([]byte, len(types))
	for i, t := range types {
		list[i] = byte(ir.TypeOf(t, m.plan.Module.Types))
	}
	return typeList(list)
}

func (l typeList) String() string {
	names := make([]string, len(l))
	for i := range len(l) {
		names[i] = ir.Type(l[i]).String()
	}
	return strings.Join(names, ",")
}

// signatureOf returns the number of a function type's signature.
func (m *Maker) signatureOf(t *wasm.FuncType) signatureID {
	return m.intern(signature{m.typeListOf(t.Params), m.typeListOf(t.Results)})
}

func (m *Maker) intern(sig signature) signatureID {
	id, ok := m.signatureIDs[sig]
	if !ok {
		id = signatureID(len(m.signatures))
		m.signatures, m.signatureIDs[sig] = append(m.signatures, sig), id
	}
	return id
}

// signatureName spells a signature out, for the name of an adapter.
func (m *Maker) signatureName(id signatureID) string {
	return fmt.Sprintf("(%s)(%s)", m.signatures[id].params, m.signatures[id].results)
}
