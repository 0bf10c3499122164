//go:build !race

package build

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/shapes"
	"github.com/pithwasm/pith/internal/testenv"
)

// limitVariable makes the test's program compile its standard input within that many bytes.
const limitVariable = "PITH_TEST_COMPILE_LIMIT"

func TestMain(m *testing.M) {
	bytes, err := strconv.ParseUint(os.Getenv(limitVariable), 10, 64)
	if err != nil {
		m.Run()
		return
	}
	before := peakResident()
	binary, err := io.ReadAll(os.Stdin)
	if err == nil {
		_, err = Compile(context.Background(), binary, Config{Workers: 8, MemoryLimit: bytes})
	}
	if err != nil && !errors.Is(err, limit.Err) {
		panic(err)
	}
	fmt.Println(peakResident()-before, err != nil)
}

func peakResident() uint64 {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		panic(err)
	}
	kilobytes, _ := strconv.ParseUint(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 10, 64) // only digits match
	return kilobytes << 10
}

func compileApart(t *testing.T, binary []byte, limit uint64) (resident uint64, refused bool) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stdin = []string{fmt.Sprint(limitVariable, "=", limit)}, strings.NewReader(string(binary))
	out, err := cmd.CombinedOutput()
	if err == nil {
		_, err = fmt.Sscan(string(out), &resident, &refused)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return resident, refused
}

// runtimeBytes is what Go takes for the least of heaps, and for the program's own pages.
const runtimeBytes = 8 << 20

func TestResidentMemoryStaysWithinTheLimitOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "resident memory")
	testenv.Slow(t)
	for name, size := range map[string]int{
		"straight code": 10_000, "unsigned conversions": 10_000, "suspend": 20_000, "call_indirect with subtypes": 5000,
		"nested loops": 3000, "operands across as many ifs": 1000, "references across as many calls": 1000,
		"calls with 1000 values": 25, "br_table targets": 500_000, "table elements": 100_000, "functions": 10_000,
	} {
		t.Run(name, func(t *testing.T) {
			// The functions must take turns.
			binary := shapes.Module(slices.Repeat([]shapes.Shape{shapes.Named(name).At(size)}, 3)...)
			out, err := Compile(t.Context(), binary, Config{})
			if err != nil {
				t.Fatal(err)
			}
			for limit, wantRefused := range map[uint64]bool{out.MemoryNeeded: false, out.MemoryNeeded / 2: true} {
				resident, refused := compileApart(t, binary, limit)
				t.Logf("%d%% of %d MB", 100*resident/limit, limit>>20)
				if resident > limit+runtimeBytes || refused != wantRefused {
					t.Errorf("with a limit of %d bytes, %d were resident; refused: %v", limit, resident, refused)
				}
			}
		})
	}
}

func TestFewBytesOfDeclarationsCannotPassTheLimitOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "resident memory")
	const limit, million = 32 << 20, "\xc0\x84\x3d"
	section := func(id, contents string) string {
		n := len(contents)
		return id + string([]byte{byte(n) | 0x80, byte(n>>7) | 0x80, byte(n>>14) | 0x80, byte(n >> 21)}) + contents
	}
	for name, sections := range map[string]string{
		"custom sections":  strings.Repeat("\x00\x01\x00", 1e6),
		"types":            section("\x01", million+strings.Repeat("\x5f\x00", 1e6)),
		"a group of types": section("\x01", "\x01\x4e"+million+strings.Repeat("\x5f\x00", 1e6)),
		"imports":          section("\x02", million+strings.Repeat("\x00\x00\x03\x7f\x00", 1e6)),
		"element segments": section("\x09", million+strings.Repeat("\x01\x00\x00", 1e6)),
		"elements":         section("\x09", "\x01\x05\x70"+million+strings.Repeat("\xd0\x70\x0b", 1e6)),
		"data segments":    section("\x0b", million+strings.Repeat("\x01\x00", 1e6)),
	} {
		if resident, refused := compileApart(t, []byte("\x00asm\x01\x00\x00\x00"+sections), limit); resident > limit+runtimeBytes || !refused {
			t.Errorf("%s: %d bytes were resident; refused: %v", name, resident, refused)
		}
	}
}
