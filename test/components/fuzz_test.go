package components

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/component/bindgen"
	"github.com/pithwasm/pith/internal/component/fuse"
	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/testenv"
)

// Whatever is accepted must make a valid module, and a manifest that can be read. It must then compile and start
// without a panic, and the calls that need no arguments too.
func FuzzComponent(f *testing.F) {
	for _, path := range scripts(f) {
		for _, n := range commands(f, path) {
			if n.Head() != "component" {
				n = n.Items[1]
			}
			if binary, err := binaryOf(n); err == nil && n.Head() == "component" {
				f.Add(binary)
			}
		}
	}
	f.Fuzz(func(t *testing.T, binary []byte) {
		testenv.Guard(t, len(binary))
		m, err := fuse.Options{}.Fuse(binary, nil)
		if err != nil {
			return
		}
		if _, err := m.ValidateBodies(); err != nil {
			t.Fatal(err)
		}
		described, err := manifest.Decode(m.Manifest, len(m.Exports))
		if err != nil {
			t.Fatal(err)
		}
		wit.Document(described.World)
		if _, err := bindgen.Generate(described.World, "p"); err != nil {
			t.Fatal(err)
		}
		start(t, binary)
	})
}

func start(t *testing.T, binary []byte) {
	c, err := component.Compile(t.Context(), binary, &pith.CompileOptions{NoDebugInfo: true})
	if errors.Is(err, pith.ErrLimit) {
		return
	} else if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	inst, err := c.Instantiate(ctx, nil, pith.WithLimits(pith.Limits{MemoryBytes: 16 << 20, TableElements: 1 << 16}), component.WithLimits(component.Limits{ValueBytes: 1 << 20}))
	if err != nil {
		return
	}
	defer inst.Close()
	for _, e := range c.Exports() {
		_, _ = inst.Call(ctx, e.Name) // Any error will do.
	}
}
