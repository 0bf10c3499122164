package components

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestEachModuleHasTheLinesOfItsOwnDWARF(t *testing.T) {
	testenv.NeedRuntime(t)
	whole := must(wat.Assemble(`(component (core module) (core module)
		(core instance (instantiate 0)) (core instance (instantiate 1))
		(func (export "frames") (result u32) (canon lift (core func 0 "crash")))
		(func (export "others") (result u32) (canon lift (core func 1 "crash"))))`))
	const emptyModule = "\x01\x08\x00asm\x01\x00\x00\x00"
	original, names := must(os.ReadFile("../compat/testdata/v1/modules/frames.wasm")), []string{"frames", "others"}
	modules := map[string][]byte{}
	for _, name := range names {
		m := bytes.ReplaceAll(original, []byte("frames."), []byte(name+"."))
		section := append(binary.AppendUvarint([]byte{1}, uint64(len(m))), m...)
		modules[name], whole = m, bytes.Replace(whole, []byte(emptyModule), section, 1)
	}
	c := must(component.Compile(t.Context(), whole, nil))
	defer c.Close()

	for _, name := range names {
		inst := must(c.Instantiate(t.Context(), nil))
		_, err := inst.Call(t.Context(), name)
		inst.Close()
		trap, ok := errors.AsType[*pith.Trap](err)
		if !ok {
			t.Fatal(err)
		}
		var got, want []string
		start := uint32(bytes.Index(whole, modules[name]))
		for _, f := range trap.Frames() {
			if f.Module != "glue" {
				got = append(got, fmt.Sprintf("%s %s %s:%d %#x", f.Module, f.Name, f.File, f.Line, f.Offset-start))
			}
		}
		// These are the lines and the offsets of the module alone.
		for _, frame := range [][2]string{{"peek", "7 0xcd"}, {"leaf", "11 0xcd"}, {"descend", "18 0x9c"}, {"descend", "19 0xb4"}, {"crash", "24 0x105"}} {
			want = append(want, fmt.Sprintf("%s.wasm %s source/%[1]s.c:%[3]s", name, frame[0], frame[1]))
		}
		if !slices.Equal(got, want) {
			t.Errorf("\n got %q\nwant %q", got, want)
		}
	}
}
