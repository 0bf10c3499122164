package tools

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/test/corpus"
)

// programs has DWARF from C and Rust, and a module with none.
var programs = map[string]struct {
	module func(*testing.T) []byte
	target pith.Target
}{
	"app":            {appModule, pith.LinuxAMD64},
	"sqlite":         {fromCorpus("sqlite.wasm"), pith.LinuxAMD64},
	"rustscan":       {fromCorpus("rustscan.wasm"), pith.LinuxAMD64},
	"eigen":          {fromCorpus("eigen.wasm"), pith.LinuxAMD64},
	"app-arm64":      {appModule, pith.LinuxARM64},
	"rustscan-arm64": {fromCorpus("rustscan.wasm"), pith.LinuxARM64},
}

func fromCorpus(name string) func(*testing.T) []byte {
	return func(t *testing.T) []byte { return corpus.Read(t, name) }
}

// sampleOffsets returns about n offsets in spans from all over the code.
func sampleOffsets(frames frametable.Full, n int) []uint32 {
	var all, sample []uint32
	for start, f := range frames.All() {
		for i := range f.Spans {
			all = append(all, start+f.SitePC(i))
		}
	}
	for i := 0; i < len(all); i += 1 + len(all)/n {
		sample = append(sample, all[i])
	}
	return sample
}

// positions returns the source frames that "pith symbolize" has for an offset.
func positions(file *debuginfo.File, pc uint32) []debuginfo.Position {
	var all []debuginfo.Position
	for _, f := range file.Resolve(pc, frametable.Plain) {
		if all = append(all, f.Source...); f.Source == nil {
			all = append(all, debuginfo.Position{})
		}
		last := &all[len(all)-1]
		last.Function = cmp.Or(last.Function, f.Name, fmt.Sprint("$f", f.Func))
	}
	return all
}

// Each tool has its own ways to say that it knows no file or no line.
var (
	unknownFile = regexp.MustCompile(`(?m)^(\?\?|<wasm>|<unknown>):`)
	unknownLine = regexp.MustCompile(`(?m):\?$`)
)

func TestSymbolizersAgree(t *testing.T) {
	for name, program := range programs {
		t.Run(name, func(t *testing.T) {
			path := saveWith(t, program.module(t), &pith.CompileOptions{Target: program.target}, nil)
			file := must(debuginfo.Open(path + ".debug"))
			offsets := sampleOffsets(file.Frames, 5000)
			var input strings.Builder
			for _, pc := range offsets {
				fmt.Fprintf(&input, "%#x\n", image.CodeAddress+pc)
			}

			// They are given the image, and find the debug file by its link.
			for tool, c := range map[string]struct {
				args    []string
				address string
				columns bool
			}{
				"llvm-symbolizer-19": {[]string{"--addresses", "--no-demangle", "--obj", path}, "%#x\n", true},
				"addr2line":          {[]string{"--addresses", "--functions", "--inlines", "--exe", path}, "0x%016x\n", false},
			} {
				got, warnings := run(t, input.String(), tool, c.args...)
				if warnings != "" {
					t.Errorf("%s warns: %s", tool, warnings)
				}
				got = unknownLine.ReplaceAllString(unknownFile.ReplaceAllString(got, ":"), ":0")
				for _, pc := range offsets {
					want := fmt.Sprintf(c.address, image.CodeAddress+pc)
					for _, p := range positions(file, pc) {
						if want += fmt.Sprintf("%s\n%s:%d", p.Function, p.File, p.Line); c.columns {
							want += fmt.Sprint(":", p.Column)
						}
						want += "\n"
					}
					rest, ok := strings.CutPrefix(got, want)
					if !ok {
						t.Fatalf("%s says\n%s\nwant\n%s", tool, got[:min(len(got), len(want)+100)], want)
					}
					got = strings.TrimLeft(rest, "\n")
				}
			}

			if out, _ := run(t, "", "llvm-dwarfdump-19", "--verify", path+".debug"); strings.Contains(out, "warning") {
				t.Errorf("llvm-dwarfdump --verify:\n%s", out[:min(len(out), 2000)])
			}
		})
	}
}

func TestReadelfFindsNoFault(t *testing.T) {
	for _, target := range []pith.Target{pith.LinuxAMD64, pith.LinuxARM64} {
		path := saveWith(t, appModule(t), &pith.CompileOptions{Target: target}, nil)
		id := must(debuginfo.ReadBuildID(path + ".debug"))
		for _, file := range []string{path, path + ".debug"} {
			out, warnings := run(t, "", "readelf", "--all", "--debug-dump", "--wide", file)
			if warnings != "" || !strings.Contains(out, "Build ID: "+id.String()) {
				t.Errorf("readelf on %s for %s warns %q, and prints\n%s", file, target, warnings, out)
			}
		}
	}
}
