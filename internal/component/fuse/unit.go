package fuse

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"

	"github.com/pithwasm/pith/internal/component/decode"
	"github.com/pithwasm/pith/internal/wasm"
)

// A unit is a core module, however many times the file has its bytes.
type unit struct {
	*decode.Module
	// label is what traces call it.
	label     string
	exports   map[string]wasm.Export
	instances []*coreInstance
	// shared is the one copy of its code that all its branches run, once it has any.
	shared *copied
}

// units finds the unit of each module.
type units struct {
	byModule map[*decode.Module]*unit
	bySize   map[int]*unit // the first of each size, which saves hashing where sizes differ
	byDigest map[[sha256.Size]byte]*unit
	labels   map[string]bool
}

func (f *fuser) unitOf(m *decode.Module) *unit {
	return cached(&f.byModule, m, func() *unit {
		create := func() *unit { return f.newUnit(m) }
		if first := cached(&f.bySize, len(m.Bytes), create); first.Module == m || bytes.Equal(first.Bytes, m.Bytes) {
			return first
		}
		return cached(&f.byDigest, sha256.Sum256(m.Bytes), create)
	})
}

// glueLabel is the label of the code that is no module's.
const glueLabel = "glue"

func (f *fuser) newUnit(m *decode.Module) *unit {
	u := &unit{Module: m, label: label(m.Name), exports: make(map[string]wasm.Export, len(m.Exports))}
	if u.label == "" {
		u.label = strconv.Itoa(m.Index)
	} else if f.labels[u.label] || u.label == glueLabel || strings.Trim(u.label, "0123456789") == "" {
		u.label += "#" + strconv.Itoa(m.Index)
	}
	cached(&f.labels, u.label, func() bool { return true })
	for _, e := range m.Exports {
		u.exports[e.Name] = e
	}
	return u
}

// label makes a name into a word that a trace can hold as it is.
func label(name string) string {
	const maxBytes = 80
	name = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("-.:/", r) {
			return r
		}
		return '_'
	}, name)
	return name[:min(len(name), maxBytes)]
}

// minBranchCode is the size of the least code section that is worth a branch. Less is copied, as if inlined.
const minBranchCode = 1024

// chooseBranches finds the primary memory, and which instances run in contexts of their own: those whose code
// would otherwise be there twice, and those that work on another memory than the primary.
func (f *fuser) chooseBranches() (primary coreItem) {
	repeated := func(c *coreInstance) bool {
		return len(c.instances) > 1 && c.canBranch() && len(c.Code) >= minBranchCode
	}
	weights := map[coreItem]int{}
	for _, c := range f.coreInstances {
		if len(c.Memories) == 0 || isUnusual(c.Memories[0]) {
			continue
		}
		memory := c.item(wasm.ExternMemory, 0)
		weights[memory]++
		if !repeated(c) {
			weights[memory] += len(c.Code)
		}
		if weights[memory] > weights[primary] {
			primary = memory
		}
	}
	for _, c := range f.coreInstances {
		elsewhere := len(c.Memories) > 0 && c.item(wasm.ExternMemory, 0) != primary && len(c.Code) >= minBranchCode
		c.isBranch = repeated(c) || c.canBranch() && (elsewhere || f.BranchAll)
	}
	return primary
}

// canBranch reports whether the instance's only ties to others are functions and a plain memory.
func (c *coreInstance) canBranch() bool {
	return !c.entangled && len(c.Memories) <= 1 && !slices.ContainsFunc(c.Memories, isUnusual)
}

func isUnusual(t wasm.MemoryType) bool { return t.Is64 || t.Shared || t.BytePages }
