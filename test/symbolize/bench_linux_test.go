package symbolize

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/testenv"
)

// BenchmarkAgainstLLVM gives the command and llvm-symbolizer, in turn, the same 100,000 random
// instructions in rustscan's debug file. It reports the least CPU time and peak memory of each.
func BenchmarkAgainstLLVM(b *testing.B) {
	llvm, f := testenv.Tool(b, "llvm-symbolizer-19"), newFolder(b)
	f.pith(0, "", "build", "-o", "app.pith", filepath.Join(testenv.Corpus(b), "rustscan.wasm"))
	file := must(debuginfo.Open(f.path("app.pith.debug")))
	var all []uint32
	for start, function := range file.Frames.All() {
		for _, span := range function.Spans {
			all = append(all, image.CodeAddress+start+span.Start)
		}
	}
	var log, addresses bytes.Buffer
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		address := all[random.IntN(len(all))]
		fmt.Fprintf(&log, "  #0 [pith:%s@%#x]\n", file.BuildID, address)
		fmt.Fprintf(&addresses, "%#x\n", address)
	}
	f.write("pith.in", log.Bytes())
	f.write("llvm.in", addresses.Bytes())

	tools := map[string][]string{"pith": {command(), "symbolize", "-d", "app.pith.debug"}, "llvm": {llvm, "--obj=app.pith.debug"}}
	least := map[string]float64{}
	for b.Loop() {
		for name, args := range tools {
			cmd := f.command(args[0], args[1:]...)
			input := must(os.Open(f.path(name + ".in")))
			cmd.Stdin = input
			if err := cmd.Run(); err != nil {
				b.Fatal(err)
			}
			input.Close()
			state := cmd.ProcessState
			for unit, value := range map[string]float64{
				name + "-cpu-s": (state.UserTime() + state.SystemTime()).Seconds(),
				name + "-MiB":   float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024,
			} {
				least[unit] = min(value, cmp.Or(least[unit], math.Inf(1)))
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	for unit, value := range least {
		b.ReportMetric(value, unit)
	}
}
