package profile

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/heap"
)

// typeNames names types as the module that allocates them does.
type typeNames map[*vm.Module]map[*heap.Type]string

// maxSynonyms is how many names a type is given if a module defines it more than once. Objects do not
// say which definition made them.
const maxSynonyms = 3

// of names the type of an allocation. The module is nil if the host made it.
func (n typeNames) of(t *heap.Type, m *vm.Module) string {
	if t == nil {
		return "memory.grow"
	}
	if m != nil && n[m] == nil {
		n[m] = moduleTypeNames(m)
	}
	forms := [...]string{heap.FormStruct: "struct", heap.FormArray: "array", heap.FormCont: "continuation", heap.FormException: "exception", heap.FormBox: "host value"}
	return cmp.Or(n[m][t], forms[t.Form])
}

func moduleTypeNames(m *vm.Module) map[*heap.Type]string {
	byType := map[*heap.Type]string{}
	for t, namings := range m.TypeNames() {
		var names []string
		for _, n := range namings[:min(len(namings), maxSynonyms)] {
			names = append(names, cmp.Or(printable.String(n.Name), fmt.Sprint("$t", n.Index)))
		}
		if len(namings) > maxSynonyms {
			names = append(names, "...")
		}
		byType[t] = strings.Join(names, " = ")
	}
	return byType
}
