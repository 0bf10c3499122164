package runtime

import (
	"fmt"
	"testing"

	"github.com/pithwasm/pith"
)

func TestAMissingExportIsNamedAlikeForEveryKind(t *testing.T) {
	inst := instantiate(t, `(module)`, nil)
	f, memory, table, global, tag := inst.Func("x"), inst.Memory(), inst.Table("x"), inst.Global("x"), inst.Tag("x")
	panicOf := func(use func()) (err error) {
		defer func() { err, _ = recover().(error) }()
		use()
		return nil
	}
	for kind, failures := range map[string][]error{
		"function: the *Func": {
			panicOf(func() { f.Type() }), errorOf(f.Call(t.Context())), errorOf(pith.Bind[none, none](f)),
		},
		"memory: the *Memory": {
			panicOf(func() { memory.Type() }), errorOf(memory.Grow(1)), errorOf(memory.WriteAt([]byte{1}, 0)),
		},
		"table: the *Table": {
			panicOf(func() { table.Type() }), panicOf(func() { table.Size() }),
			errorOf(table.Get(0)), table.Set(0, pith.FuncRef(nil)), errorOf(table.Grow(1, pith.FuncRef(nil))),
		},
		"global: the *Global": {panicOf(func() { global.Type() }), errorOf(global.Get()), global.Set(pith.I32(0))},
		"tag: the *Tag":       {panicOf(func() { tag.Type() }), errorOf(pith.NewException(tag))},
	} {
		for i, err := range failures {
			if want := "no such " + kind + " is nil, as a missing export is"; fmt.Sprint(err) != want {
				t.Errorf("use %d gives %q, want %q", i, err, want)
			}
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }
