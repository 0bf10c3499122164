package image

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
)

func i32Const(v int32) wasm.ConstExpr {
	b := []byte{0x41}
	for ; v < -0x40 || v >= 0x40; v >>= 7 {
		b = append(b, byte(v)|0x80)
	}
	return append(b, byte(v)&0x7f, 0x0b)
}

// sample sets every field that an image holds. Its data cannot be preloaded.
func sample() *Contents {
	ref := wasm.ValType{Kind: wasm.KindRef, Heap: 2}
	return &Contents{
		Header: Header{BuildID{1, 2, 19: 20}, DefaultTarget(), "1.2.3", "--obfuscate", []string{"SIMD", "GC"}, 77, 1000, nil},
		Frames: []byte("frames"), Sources: []byte("sources"),
		Program: &Program{
			Code:       bytes.Repeat([]byte{0xc3}, 301),
			StubsStart: 4, AdaptersStart: 10, FunctionsStart: 50, ConstantsStart: 290, ContextScratch: 64, ContextSize: 200,
			Types: []wasm.SubType{
				{Func: wasm.FuncType{Params: []wasm.ValType{wasm.I32, wasm.V128}, Results: []wasm.ValType{wasm.ExternRef}}, Final: true, GroupLen: 1},
				{Form: wasm.FormStruct, Fields: []wasm.FieldType{{Type: ref, Mutable: true}}, GroupStart: 1, GroupLen: 2},
				{Form: wasm.FormArray, Fields: []wasm.FieldType{{Type: wasm.ValType{Kind: wasm.KindI8}}}, GroupStart: 1, GroupLen: 2},
				{Func: wasm.FuncType{}, HasSuper: true, Super: 0, GroupStart: 3, GroupLen: 1},
			},
			TypeSlots: []TypeSlot{{3, 24}},
			Services:  []ServiceSlot{{abi.ServiceMemoryInit, -8}},
			Imports: []wasm.Import{
				{Module: "env", Name: "f", Kind: wasm.ExternFunc},
				{Module: "env", Name: "memory", Kind: wasm.ExternMemory},
				{Module: "", Name: "g", Kind: wasm.ExternGlobal},
			},
			Exports: []wasm.Export{{Name: "run", Kind: wasm.ExternFunc, Index: 900}, {Name: "t", Kind: wasm.ExternTable}, {Name: "e", Kind: wasm.ExternTag}},
			Funcs: []Func{
				{Index: 0, Slot: 32},
				{Index: 4, Entry: 20, Target: 200}, {Index: 5, Entry: 20, Target: 60}, {Index: 900, Type: 3, Slot: 40, Entry: 10, Target: 100},
			},
			Tables: []Table{{
				Table:    wasm.Table{TableType: wasm.TableType{Limits: wasm.Limits{Min: 3, Max: 9, HasMax: true}, Elem: wasm.FuncRef}, Init: []byte{0xd2, 4, 0x0b}},
				Constant: true, Slot: 48,
			}},
			Memories: []Memory{{wasm.MemoryType{Limits: wasm.Limits{Min: 1 << 40, Is64: true, Shared: true}}, 56, 64, nil, NoSlot}},
			Globals: []Global{
				{wasm.Global{GlobalType: wasm.GlobalType{Type: wasm.I32}}, NoSlot},
				{wasm.Global{GlobalType: wasm.GlobalType{Type: wasm.I32, Mutable: true}, Init: i32Const(-5)}, 72},
			},
			Requires: []Feature{FeatureHeap, FeatureExceptions, FeatureSegments},
			HeapSlot: 80, TypesSlot: 88, SegmentsSlot: 104, Tags: []Tag{{3, 96}}, Safepoints: []byte("safepoints"),
			Start: 5, HasStart: true,
			Elems: []wasm.Elem{
				{Mode: wasm.Active, Type: wasm.FuncRef, Offset: i32Const(1), Funcs: []wasm.FuncIndex{900, 4}},
				{Mode: wasm.Passive, Type: wasm.ExternRef, Exprs: []wasm.ConstExpr{{0xd0, 0x6f, 0x0b}}},
				{Mode: wasm.Declarative, Type: wasm.FuncRef},
			},
			Datas: []wasm.Data{
				{Mode: wasm.Active, Offset: i32Const(16), Bytes: []byte("hello")},
				{Mode: wasm.Passive, Bytes: slices.Concat(make([]byte, 9000), []byte("x"), make([]byte, 5000))},
			},
		},
	}
}

func mustBuild(t testing.TB, c *Contents) *Image {
	t.Helper()
	img, err := c.Build()
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func TestRoundTrip(t *testing.T) {
	for name, want := range map[string]*Contents{"sample": sample(), "empty": {Header: Header{Target: arch.LinuxARM64}, Program: &Program{Code: []byte{}}}} {
		img, err := Load(mustBuild(t, want).Bytes(), OpenOptions{})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if !reflect.DeepEqual(&img.Contents, want) {
			t.Errorf("%s: read\n%+v\n%+v\nwant\n%+v\n%+v", name, img.Contents, img.Program, *want, want.Program)
		}
		if again := mustBuild(t, &img.Contents); !bytes.Equal(again.Bytes(), img.Bytes()) {
			t.Errorf("%s: writing what was read gives other bytes", name)
		}
	}
}

func TestAServiceBringsItsFeature(t *testing.T) {
	for service, want := range map[abi.Service][]Feature{
		abi.ServiceElemDrop: nil,
		abi.ServiceThrow:    {FeatureExceptions}, abi.ServiceThrowRef: {FeatureExceptions},
		abi.ServiceAllocate: {FeatureHeap}, abi.ServiceReserve: {FeatureHeap},
		abi.ServiceContNew: {FeatureFibers}, abi.ServiceGrowStack: {FeatureFibers},
	} {
		p := Program{HeapSlot: NoSlot, TypesSlot: NoSlot, Services: []ServiceSlot{{Service: service}}}
		if got := p.features(arch.AMD64)[len(processorFeatures(arch.AMD64, "", false)):]; !slices.Equal(got, want) {
			t.Errorf("%v requires %q, want %q", service, got, want)
		}
	}
}

func TestUnusedTypesTakeAByte(t *testing.T) {
	big := wasm.SubType{Func: wasm.FuncType{Params: slices.Repeat([]wasm.ValType{wasm.I64}, 100)}, Final: true, GroupLen: 1}
	p := &Program{Types: []wasm.SubType{big, big, big}, Funcs: []Func{{Type: 1}}}
	img := mustBuild(t, &Contents{Program: p})
	if got := img.Program.Types; len(got) != 3 || !reflect.DeepEqual(got[1].Func, big.Func) {
		t.Errorf("types = %v, want the second kept in its place", got)
	}
	if got, want := len(img.records[container.TagTypes]), 1+1+103+1; got != want {
		t.Errorf("types take %d bytes, want %d", got, want)
	}
}

func TestIsOrdinaryELF(t *testing.T) {
	c, debugFile := sample(), []byte("any bytes")
	linked, err := mustBuild(t, c).WithDebugLink("app.pith.debug", debugFile)
	if err != nil {
		t.Fatal(err)
	}
	f, err := elf.NewFile(bytes.NewReader(linked))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][]byte{
		".text":              c.Program.Code,
		".note.gnu.build-id": append([]byte("\x04\x00\x00\x00\x14\x00\x00\x00\x03\x00\x00\x00GNU\x00"), c.BuildID[:]...),
		".gnu_debuglink":     binary.LittleEndian.AppendUint32([]byte("app.pith.debug\x00\x00"), crc32.ChecksumIEEE(debugFile)),
	} {
		if got, err := f.Section(name).Data(); !bytes.Equal(got, want) {
			t.Errorf("%s = %q (%v), want %q", name, got, err, want)
		}
	}
	if text := f.Section(".text"); text.Addr != CodeAddress || text.Offset != CodeAddress || text.Addr%CodeAlign != 0 {
		t.Errorf("the code has address %#x and offset %#x", text.Addr, text.Offset)
	}
	if load := f.Progs[0]; load.Type != elf.PT_LOAD || load.Flags != elf.PF_R|elf.PF_X || load.Filesz != CodeAddress+301 {
		t.Errorf("first program header = %+v", load.ProgHeader)
	}

	img, err := Load(linked, OpenOptions{})
	if err != nil || img.DebugLink != "app.pith.debug" || !reflect.DeepEqual(&img.Contents, c) {
		t.Errorf("the linked image does not read back: %v", err)
	}
}

func TestPartsAddUp(t *testing.T) {
	img := mustBuild(t, sample())
	sizes, total := map[PartName]int{}, 0
	for _, p := range img.Parts() {
		if sizes[p.Name], total = p.Bytes, total+p.Bytes; p.Bytes <= 0 && p.Name != PartPadding {
			t.Errorf("%s takes %d bytes", p.Name, p.Bytes)
		}
	}
	if total != len(img.Bytes()) {
		t.Errorf("parts add up to %d, want %d", total, len(img.Bytes()))
	}
	if sizes[PartCode] != 255 || sizes[PartAdapters] != 46 || sizes[PartFrames] != 2+len("frames") || uint(sizes[PartPadding]) > 7 {
		t.Errorf("parts = %v", sizes)
	}
	if sizes[PartData] > 100 {
		t.Errorf("14,000 zeros and little else take %d bytes", sizes[PartData])
	}
}

func TestRefusals(t *testing.T) {
	good := mustBuild(t, sample()).Bytes()
	changed := func(at int, v byte) []byte {
		b := bytes.Clone(good)
		b[at] = v
		return b
	}
	encode := func(kind container.Kind, records container.Records) []byte {
		b, err := (&container.File{Kind: kind, Records: &records}).Encode()
		if err != nil {
			t.Fatal(err)
		}
		return b
	}
	future := encode(container.Image, container.Records{
		container.TagRequires: appendFeatures(append(processorFeatures(arch.AMD64, "", false), "time-travel")),
		container.TagHeader:   (&Header{Target: arch.LinuxAMD64, Version: "9.0.0"}).Record(),
	})
	for _, c := range []struct {
		input []byte
		want  string
	}{
		{nil, "not a Pith image: it is empty"},
		{[]byte("\x00asm\x01\x00\x00\x00"), "it is a WebAssembly module"},
		{[]byte("(module)"), "WebAssembly text"},
		{[]byte("#!/bin/sh"), "it is not an ELF file"},
		{changed(0xe0, 'X'), "an ELF file that Pith did not write"},
		{encode(container.DebugFile, container.Records{}), "it is a debug file"},
		{good[:100], "cut off after 100 bytes"},
		{good[:600], "cut off after 600 of its"},
		{append(bytes.Clone(good), '\n'), "bytes instead of"},
		{changed(0xe8, 2), "format version 2, and this Pith reads up to version 1"},
		{changed(CodeAddress+5, 0), "its checksum does not match"},
		{future, `requires "time-travel", which this Pith does not support: it was built by Pith "9.0.0"`},
	} {
		if _, err := Load(c.input, OpenOptions{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("error = %v, want it to say %q", err, c.want)
		}
	}
	if _, err := Load(changed(CodeAddress+5, 0), OpenOptions{SkipChecksum: true}); err != nil {
		t.Errorf("without the checksum: %v", err)
	}
}

func TestEveryChangedBitIsNoticed(t *testing.T) {
	b := mustBuild(t, sample()).Bytes()
	for bit := range 8 * len(b) {
		b[bit/8] ^= 1 << (bit % 8)
		if _, err := Load(b, OpenOptions{}); err == nil {
			t.Fatalf("a change to byte %d went unnoticed", bit/8)
		}
		exercise(t, b)
		b[bit/8] ^= 1 << (bit % 8)
	}
}

func TestAnInconsistentProgramIsNotWritten(t *testing.T) {
	c := sample()
	c.Program.Elems[0].Funcs[0] = 6
	if _, err := c.Build(); !errors.Is(err, container.ErrDamaged) || !strings.Contains(err.Error(), "element segments") {
		t.Errorf("error = %v, want one about a segment with a function that is not listed", err)
	}
}

// exercise uses b as far as it loads without its checksum.
func exercise(t *testing.T, b []byte) {
	img, err := Load(b, OpenOptions{SkipChecksum: true})
	if err != nil {
		return
	}
	total := 0
	for _, p := range img.Parts() {
		total += p.Bytes
	}
	if total != len(b) {
		t.Errorf("parts add up to %d, want %d", total, len(b))
	}
	for _, p := range img.Program.Preloads {
		if p.Size < 1<<20 {
			p.copyTo(make([]byte, p.Size))
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(mustBuild(f, sample()).Bytes())
	f.Add(mustBuild(f, &Contents{Program: withData(1, active(3, "abc"), active(900, "d"))}).Bytes())
	f.Fuzz(func(t *testing.T, b []byte) {
		testenv.Guard(t, len(b))
		exercise(t, b)
	})
}

func TestBuildID(t *testing.T) {
	id := sample().BuildID
	if got, err := ParseBuildID(id.String()); got != id || err != nil {
		t.Errorf("parsed %v, %v; want %v", got, err, id)
	}
	if _, err := ParseBuildID("0102"); err == nil {
		t.Error("a short ID was accepted")
	}
	twin, other := id, id
	twin[CodeIDSize]++
	other[CodeIDSize-1]++
	if !id.SameCode(twin) || id.SameCode(other) {
		t.Error("SameCode does not compare exactly the first part")
	}
}
