package wasi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/wasi"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestPointersAreIntoTheExportNamedMemory(t *testing.T) {
	testenv.NeedRuntime(t)
	const dice, eFault = 0x65636964, 21
	const contents = `(i32.load 0 (i32.const 0)) (i32.load 1 (i32.const 0))`
	for _, test := range []struct {
		name, memories, contents string
		want                     [3]int32
	}{
		{"the second", `(memory 1) (memory (export "memory") 1)`, contents, [3]int32{0, 0, dice}},
		{"the first", `(memory (export "memory") 1) (memory (export "other") 1)`, contents, [3]int32{0, dice, 0}},
		{"no such export", `(memory 1) (memory (export "other") 1)`, contents, [3]int32{0, dice, 0}},
		{"an empty one", `(memory 1) (memory (export "memory") 0)`, `(i32.load (i32.const 0)) (i32.const 0)`, [3]int32{eFault}},
		{"no memory", ``, `(i32.const 0) (i32.const 0)`, [3]int32{eFault}},
	} {
		t.Run(test.name, func(t *testing.T) {
			img := must(pith.Compile(t.Context(), must(wat.Assemble(fmt.Sprintf(`(module
				(import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32))) %s
				(func (export "f") (result i32 i32 i32) (call $random (i32.const 0) (i32.const 4)) %s))`,
				test.memories, test.contents))), nil))
			defer img.Close()
			system := must(wasi.New(wasi.Config{Random: strings.NewReader("dice")}))
			defer system.Close()
			inst := must(system.Instantiate(t.Context(), img, nil))
			defer inst.Close()
			results := must(inst.Call(t.Context(), "f"))
			if got := [3]int32{results[0].I32(), results[1].I32(), results[2].I32()}; got != test.want {
				t.Errorf("the errno and the two memories are %#x, want %#x", got, test.want)
			}
		})
	}
}
