//go:build cgo

package components

import (
	"bytes"
	"slices"
	"testing"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/pithwasm/pith/internal/component/fuse"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat/sexpr"
)

// The two assemblers put definitions in different sections, so this compares what Pith makes of their results.
func TestWasmtimeAssemblesTheSameComponents(t *testing.T) {
	compared := 0
	for _, path := range scripts(t) {
		for _, n := range commands(t, path) {
			if n.Head() != "component" {
				n = n.Items[1]
			}
			n.Items = slices.DeleteFunc(slices.Clone(n.Items), func(n sexpr.Node) bool { return n.Is("definition") })
			ours, err := binaryOf(n)
			theirs, theirErr := wasmtime.Wat2Wasm(n.String())
			if n.Head() != "component" || err != nil || theirErr != nil {
				continue
			}
			compared++
			got, err := fuse.Decode(ours, nil)
			want, theirErr := fuse.Decode(theirs, nil)
			if (err == nil) != (theirErr == nil) || err == nil && (!bytes.Equal(got.Manifest, want.Manifest) || !bytes.Equal(ownCode(got), ownCode(want))) {
				t.Errorf("%s:%d: the results differ: %v, and from Wasmtime %v", path, n.Line, err, theirErr)
			}
		}
	}
	if t.Logf("compared %d", compared); compared < 500 {
		t.Errorf("only %d were compared", compared)
	}
}

// ownCode leaves out the glue, which depends on which types are shared.
func ownCode(m *wasm.Module) []byte { return m.Code[:m.Parts[len(m.Parts)-1].Code] }
