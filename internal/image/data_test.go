package image

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
)

func active(at int32, contents string) wasm.Data {
	return wasm.Data{Mode: wasm.Active, Offset: i32Const(at), Bytes: []byte(contents)}
}

func withData(pages uint64, datas ...wasm.Data) *Program {
	return &Program{Memories: []Memory{{MemoryType: wasm.MemoryType{Limits: wasm.Limits{Min: pages}}}}, Datas: datas}
}

// initialMemory does what instantiation does to memory 0.
func initialMemory(p *Program) []byte {
	mem := make([]byte, p.Memories[0].Min*wasm.PageSize)
	for _, l := range p.Preloads {
		l.copyTo(mem)
	}
	for _, d := range p.Datas {
		if d.Mode == wasm.Active {
			at, _ := constantAddress(d.Offset)
			copy(mem[at:], d.Bytes)
		}
	}
	return mem
}

func TestMemoryStartsTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := withData(1)
		for range rapid.IntRange(0, 5).Draw(t, "segments") {
			var contents []byte
			for _, zeros := range rapid.SliceOfN(rapid.IntRange(0, 3*preloadZeros), 0, 6).Draw(t, "zeros") {
				contents = append(append(contents, make([]byte, zeros)...), rapid.Byte().Draw(t, "byte"))
			}
			p.Datas = append(p.Datas, active(rapid.Int32Range(0, 3000).Draw(t, "at"), string(contents)))
		}
		img, err := New(Header{}, p)
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(initialMemory(img.Program), initialMemory(p)) {
			t.Fatal("memory differs")
		}
	})
}

func TestWhatIsPreloaded(t *testing.T) {
	imported := withData(1, active(0, "a"))
	imported.Imports = []wasm.Import{{Kind: wasm.ExternMemory}}
	for name, c := range map[string]struct {
		program   *Program
		preloaded bool
	}{
		"apart, out of order":   {withData(1, active(9, "b"), active(0, "a")), true},
		"up to the last byte":   {withData(1, active(wasm.PageSize-1, "a")), true},
		"past the last byte":    {withData(1, active(0, "a"), active(wasm.PageSize, "a")), false},
		"empty, past the end":   {withData(1, active(0, "a"), active(wasm.PageSize+1, "")), false},
		"overlapping":           {withData(1, active(0, "ab"), active(1, "\x00")), false},
		"negative address":      {withData(1, active(-1, "a")), false},
		"address from a global": {withData(1, wasm.Data{Offset: []byte{0x23, 0, 0x0b}, Bytes: []byte("a")}), false},
		"address from a sum":    {withData(1, wasm.Data{Offset: []byte{0x41, 1, 0x41, 1, 0x6a, 0x0b}, Bytes: []byte("a")}), false},
		"imported memory":       {imported, false},
	} {
		got := mustBuild(t, &Contents{Program: c.program}).Program
		if preloaded := len(got.Preloads) > 0; preloaded != c.preloaded || (len(got.Datas) == 0) != c.preloaded {
			t.Errorf("%s: %d preloads and %d segments", name, len(got.Preloads), len(got.Datas))
		}
	}
}

func TestSegmentsKeepTheirNumbersForCodeThatUsesThem(t *testing.T) {
	passive := wasm.Data{Mode: wasm.Passive, Bytes: []byte("later")}
	p := withData(1, active(0, "now"), passive)
	p.Services = []ServiceSlot{{Service: abi.ServiceMemoryInit}}
	got := mustBuild(t, &Contents{Program: p}).Program.Datas
	if want := []wasm.Data{{Mode: wasm.Passive}, passive}; !reflect.DeepEqual(got, want) {
		t.Errorf("segments = %v, want %v", got, want)
	}
}

func TestZerosTakeNoRoom(t *testing.T) {
	contents := slices.Concat([]byte("a"), make([]byte, 1<<20), []byte("z"))
	if n := len(mustBuild(t, &Contents{Program: withData(20, active(0, string(contents)))}).Bytes()); n > 1000 {
		t.Errorf("the image takes %d bytes", n)
	}
}

// BenchmarkData measures what a corpus program's data costs the file, opening and instantiation.
func BenchmarkData(b *testing.B) {
	for _, name := range []string{"python", "esbuild", "yosys", "sqlite"} {
		binary, err := os.ReadFile(filepath.Join(testenv.Corpus(b), name+".wasm"))
		if err != nil {
			b.Fatal(err)
		}
		m, err := wasm.Decode(binary)
		if err != nil {
			b.Fatal(err)
		}
		segmentBytes := 0
		for _, d := range m.Datas {
			segmentBytes += len(d.Bytes)
		}
		img := mustBuild(b, &Contents{Program: withData(m.Memories[0].Min, m.Datas...)})
		b.Run(name+"/load", func(b *testing.B) {
			for b.Loop() {
				if _, err := Load(img.Bytes(), OpenOptions{SkipChecksum: true}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(len(img.Bytes()))/float64(segmentBytes), "file/segments")
		})
		b.Run(name+"/copy", func(b *testing.B) {
			mem := make([]byte, img.Program.Preloads[0].Size)
			for b.Loop() {
				for _, s := range img.Program.Preloads[0].Stretches(sys.HugePageSize, 0) {
					s.CopyTo(mem)
				}
			}
		})
	}
}
