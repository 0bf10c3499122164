package frontend

import (
	"errors"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/wasm"
)

func TestAMissingFeatureIsRefusedByName(t *testing.T) {
	const header, function = "\x00asm\x01\x00\x00\x00", "\x01\x04\x01\x60\x00\x00\x03\x02\x01\x00"
	for want, modules := range map[string][][]byte{
		"needs threads": {
			assemble(t, `(memory 1 1 shared)`),
			assemble(t, `(import "env" "memory" (memory 1 1 shared))`),
			assemble(t, `(memory 1) (func (drop (i32.atomic.load (i32.const 0))))`),
			assemble(t, `(func atomic.fence)`),
		},
		"needs wide arithmetic": {
			assemble(t, `(func unreachable i64.add128 unreachable)`),
			assemble(t, `(func unreachable i64.mul_wide_u unreachable)`),
		},
		"needs custom page sizes": {
			assemble(t, `(memory 1 (pagesize 1))`),
			assemble(t, `(import "env" "memory" (memory i64 1 2 (pagesize 65536)))`),
		},
		"needs memory control": {assemble(t, `(memory 1) (func unreachable memory.discard)`)},
		"needs shared-everything threads": {
			assemble(t, `(type (shared (func)))`),
			assemble(t, `(global (shared mut i32) (i32.const 0))`),
			assemble(t, `(table shared 1 funcref)`),
			assemble(t, `(func (local (ref null (shared any))))`),
			assemble(t, `(func (drop (ref.i31_shared (i32.const 0))))`),
		},
		"needs custom descriptors": {
			assemble(t, `(rec (type $a (descriptor $b) (struct)) (type $b (describes $a) (struct)))`),
			assemble(t, `(type $a (struct)) (global (ref null (exact $a)) (ref.null none))`),
			assemble(t, `(type $a (struct)) (func unreachable ref.get_desc $a drop)`),
		},
		"needs compact imports":         {[]byte(header + "\x02\x06\x01\x01m\x00\x7f\x00")},
		"needs half-precision floats":   {[]byte(header + function + "\x0a\x07\x01\x05\x00\xfd\xa0\x02\x0b")},
		"needs reference-typed strings": {[]byte(header + "\x01\x05\x01\x60\x01\x67\x00")},
		"a WebAssembly component":       {[]byte("\x00asm\x0d\x00\x01\x00")},
	} {
		for i, module := range modules {
			if _, err := pith.Compile(t.Context(), module, nil); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) {
				t.Errorf("module %d: got %v, want errors.ErrUnsupported and %q", i, err, want)
			}
		}
	}
}

func TestABadModuleIsNotUnsupported(t *testing.T) {
	for _, module := range [][]byte{[]byte("(module)"), assemble(t, `(func i32.add)`), []byte("\x00asm\x01\x00\x00\x00\x05\x03\x01\x10\x00")} {
		if _, err := pith.Compile(t.Context(), module, nil); !errors.As(err, new(*wasm.Error)) || errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%q: got %v", module, err)
		}
	}
}

func TestNoValidModuleOfAProposalIsCalledMalformed(t *testing.T) {
	for _, suite := range []string{"wide-arithmetic", "custom-page-sizes"} {
		var refused int
		for _, m := range specModules(t, suite) {
			if _, err := validate(m.binary); errors.Is(err, errors.ErrUnsupported) {
				refused++
			} else if err != nil && m.isValid() {
				t.Errorf("%s: %v", m.place, err)
			}
		}
		if refused == 0 {
			t.Errorf("no module of %s was refused", suite)
		}
	}
}
