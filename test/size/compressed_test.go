package size

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/setup"
)

// buildTwoOfOneSize makes images that differ only in how well their data compresses.
func (f *folder) buildTwoOfOneSize() {
	const length = 40_000
	f.build("plain", `(data (i32.const 0) "`+strings.Repeat("a", length)+`")`)
	f.build("noisy", `(data (i32.const 0) "`+noise(1, length)+`")`)
	f.equal("sizes", f.fileSize("noisy.pith"), f.fileSize("plain.pith"))
}

func TestTheCompressedSizeIsNearThatOfZstd(t *testing.T) {
	zstd, f := testenv.Tool(t, "zstd"), newFolder(t)
	f.buildTwoOfOneSize()
	f.build("shop", shop)
	for _, name := range []string{"plain", "noisy", "shop"} {
		got, want := f.report(name + ".pith").Images[0].CompressedBytes, len(f.run(zstd, "-c", name+".pith"))
		if math.Abs(float64(got-want)) > 0.1*float64(want) {
			t.Errorf("%s: got %d bytes, and zstd gives %d", name, got, want)
		}
		f.equal("from the module", f.report(name + ".wasm").Images[0].CompressedBytes, got)
	}
}

func TestEveryFormatHasTheCompressedSize(t *testing.T) {
	f := newFolder(t)
	f.buildTwoOfOneSize()
	both := f.report("plain.pith", "noisy.pith")
	plain, noisy := both.Images[0].CompressedBytes, both.Images[1].CompressedBytes
	f.equal("total", both.Total.CompressedBytes, plain+noisy)
	d := f.report("diff", "plain.pith", "noisy.pith").Diff
	f.equal("diff", []int{d.OldCompressedBytes, d.CompressedBytes, d.CompressedDelta}, []int{plain, noisy, noisy - plain})

	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"noisy.pith"}, comma(noisy) + " compressed"},
		{[]string{"plain.pith", "noisy.pith", "--format=markdown"}, comma(plain+noisy) + " compressed"},
		{[]string{"plain.pith", "noisy.pith", "--format=html"}, ">" + comma(plain+noisy) + " compressed<"},
		{[]string{"diff", "plain.pith", "noisy.pith"}, fmt.Sprintf("Compressed: %s to %s bytes, +%s", comma(plain), comma(noisy), comma(noisy-plain))},
		{[]string{"diff", "noisy.pith", "plain.pith", "--format=html"}, fmt.Sprintf("%s → %s compressed (−%s)", comma(noisy), comma(plain), comma(noisy-plain))},
		{[]string{"diff", "plain.pith", "noisy.pith", "--format=csv"}, fmt.Sprintf(",%d,%d\n", plain, noisy)},
	} {
		if !strings.Contains(f.size(c.args...), c.want) {
			t.Errorf("%q does not give %q", c.args, c.want)
		}
	}
	for _, by := range []string{"", "item"} {
		lines := must(csv.NewReader(strings.NewReader(f.size("noisy.pith", "--format=csv", "--by="+by))).ReadAll())
		last := len(lines[0]) - 1
		f.equal("the last column", []string{lines[0][last], lines[1][last]}, []any{"image_compressed_bytes", noisy})
	}
	f.equal("the profile's comments", must(profile.ParseData([]byte(f.size("noisy.pith", "--format=pprof")))).Comments,
		fmt.Sprintf("[noisy.pith: %s bytes, %s compressed]", comma(f.fileSize("noisy.pith")), comma(noisy)))
}

func TestLimitsCanHoldTheCompressedSize(t *testing.T) {
	f := newFolder(t)
	f.buildTwoOfOneSize()
	d := f.report("diff", "plain.pith", "noisy.pith").Diff
	for args, over := range map[string]bool{
		"--compressed plain.pith --budget " + strconv.Itoa(d.OldCompressedBytes):                                 false,
		"--compressed plain.pith --budget " + strconv.Itoa(d.OldCompressedBytes-1):                               true,
		"--compressed plain.pith plain.pith --budget " + strconv.Itoa(2*d.OldCompressedBytes-1):                  true,
		"plain.pith --budget " + strconv.Itoa(d.OldCompressedBytes):                                              true,
		"diff --compressed noisy.pith plain.pith --max-growth 0% --budget " + strconv.Itoa(d.OldCompressedBytes): false,
		"diff --compressed plain.pith noisy.pith --max-growth " + strconv.Itoa(d.CompressedDelta):                false,
		"diff --compressed plain.pith noisy.pith --max-growth " + strconv.Itoa(d.CompressedDelta-1):              true,
		"diff --compressed plain.pith noisy.pith --max-growth 200%":                                              true,
		"diff plain.pith noisy.pith --max-growth 0%":                                                             false,
	} {
		cmd := exec.CommandContext(t.Context(), setup.Command(), strings.Fields("size "+args)...)
		cmd.Dir = f.dir
		_, err := cmd.Output()
		exit, failed := errors.AsType[*exec.ExitError](err)
		if failed != over || failed && exit.ExitCode() != 3 {
			t.Errorf("%s: %v", args, err)
		} else if failed && strings.Contains(string(exit.Stderr), "bytes compressed") != strings.Contains(args, "--compressed") {
			t.Errorf("%s: %s", args, exit.Stderr)
		}
	}
}
