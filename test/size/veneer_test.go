package size

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/test/setup"
)

func (f *folder) buildHere(name string, options pith.CompileOptions) {
	f.Helper()
	img := must(pith.Compile(f.Context(), must(wat.Assemble("(module "+shop+" (memory 1))")), &options))
	defer img.Close()
	if err := img.Save(f.path(name), nil); err != nil {
		f.Fatal(err)
	}
}

func TestVeneersAreAccountedFor(t *testing.T) {
	f, options := newFolder(t), pith.CompileOptions{Target: pith.LinuxARM64, CallStackFeatures: []string{"all"}}
	f.buildHere("near.pith", options)
	setup.ShortenCalls(t, 8<<10)
	f.buildHere("far.pith", options)
	f.checkEveryGrouping("far.pith")

	debug := must(elf.Open(f.path("far.pith.debug")))
	defer debug.Close()
	unwound := map[uint64]uint64{}
	for b := must(debug.Section(".debug_frame").Data()); len(b) > 0; b = b[4+binary.LittleEndian.Uint32(b):] {
		if len(b) >= 24 {
			unwound[binary.LittleEndian.Uint64(b[8:])] = binary.LittleEndian.Uint64(b[16:])
		}
	}
	symbols := must(debug.Symbols())
	slices.SortFunc(symbols, func(a, b elf.Symbol) int { return int(a.Value) - int(b.Value) })
	islands, bytes := 0, 0
	for i, s := range symbols {
		f.equal("bytes that can be unwound in "+s.Name, unwound[s.Value], s.Size)
		if i > 0 {
			f.equal("start of "+s.Name, s.Value, symbols[i-1].Value+symbols[i-1].Size)
		}
		if s.Name == "veneers" {
			islands, bytes = islands+1, bytes+int(s.Size)
		}
	}
	if islands < 2 {
		t.Errorf("there are %d islands", islands)
	}
	near, far := f.report("near.pith", "--by", "item").Images[0].Rows, f.report("far.pith", "--by", "item").Images[0].Rows
	f.equal("veneers", f.find(far, "veneers for far calls").Bytes, bytes)
	for _, name := range []string{"main", "left", "only_left", "setup"} {
		got, want := f.find(far, name), f.find(near, name)
		f.equal(name, []any{got.CodeBytes, got.PatchedSites, got.Flags}, []any{want.CodeBytes, want.PatchedSites, want.Flags})
	}
	f.equal("why deep is there", f.report("why", "far.pith", "deep").Why.Chains, f.report("why", "near.pith", "deep").Why.Chains)

	if listing := f.run(setup.Command(), "inspect", "--func", "only_left", "far.pith"); !strings.Contains(listing, "function 5 only_left, through a veneer") {
		t.Errorf("no call goes through a veneer:\n%s", listing)
	}
}
