package size

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/test/setup"
)

func TestMain(m *testing.M) { setup.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// These repeat the documented schema and do not import it, so that a change of it fails here.
type (
	report struct {
		Version int
		Images  []image
		Total   *image
		Diff    struct {
			Delta              int
			Rows               []row
			OldCompressedBytes int `json:"old_compressed_bytes"`
			CompressedBytes    int `json:"compressed_bytes"`
			CompressedDelta    int `json:"compressed_delta"`
		}
		Why struct {
			Function row
			Fate     string
			Chains   []struct {
				RootKind string `json:"root_kind"`
				Root     string
				Steps    []struct {
					Name, File string
					Inlined    bool
				}
			}
			Retained []row
		}
		Duplicates struct{ Identical, Similar, Data duplicates }
		Options    []struct {
			Flags       string
			Bytes, Cost int
		}
	}
	image struct {
		Bytes           int
		CompressedBytes int `json:"compressed_bytes"`
		Parts, Rows     []row
		Dropped         []struct{ Name, Fate string }
	}
	row struct {
		Kind, Name, Signature, Status, Detail string
		Bytes, Functions, Index, Delta        int
		Flags                                 []string
		OldBytes                              int `json:"old_bytes"`
		WasmBytes                             int `json:"wasm_bytes"`
		CodeBytes                             int `json:"code_bytes"`
		ConstantBytes                         int `json:"constant_bytes"`
		PatchedSites                          int `json:"patched_sites"`
		FrameTableBytes                       int `json:"frame_table_bytes"`
		GCTableBytes                          int `json:"gc_table_bytes"`
		UnwindBytes                           int `json:"unwind_bytes"`
		RetainedBytes                         int `json:"retained_bytes"`
		Rows                                  []row
	}
	duplicates struct {
		Saving int
		Groups []struct {
			Saving      int
			SameTargets bool `json:"same_targets"`
			Copies      []struct {
				File, Name     string
				Bytes, Address int
			}
		}
	}
)

// folder is an empty folder in which to run programs, with none of the user's servers.
type folder struct {
	testing.TB
	dir string
}

func newFolder(t testing.TB) *folder {
	return &folder{t, t.TempDir()}
}

func (f *folder) path(name string) string {
	return filepath.Join(f.dir, name)
}

func (f *folder) run(program string, args ...string) string {
	f.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(f.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = f.dir, append(os.Environ(), "DEBUGINFOD_URLS="), &stderr
	out, err := cmd.Output()
	if err != nil {
		f.Fatalf("%s %q: %v\n%s", filepath.Base(program), args, err, &stderr)
	}
	return string(out)
}

func (f *folder) size(args ...string) string {
	f.Helper()
	return f.run(setup.Command(), append([]string{"size"}, args...)...)
}

func (f *folder) report(args ...string) *report {
	f.Helper()
	var r report
	if err := json.Unmarshal([]byte(f.size(append(args, "--format", "json")...)), &r); err != nil || r.Version != 1 {
		f.Fatalf("version %d, %v", r.Version, err)
	}
	return &r
}

// build makes NAME.wasm and NAME.pith from the fields of a module that has a memory.
func (f *folder) build(name, fields string, flags ...string) {
	f.Helper()
	if err := os.WriteFile(f.path(name+".wasm"), must(wat.Assemble("(module "+fields+" (memory 1))")), 0o666); err != nil {
		f.Fatal(err)
	}
	f.run(setup.Command(), append([]string{"build", name + ".wasm"}, flags...)...)
}

func (f *folder) fileSize(name string) int {
	return int(must(os.Stat(f.path(name))).Size())
}

func (f *folder) equal(what string, got, want any) {
	f.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (f *folder) find(rows []row, name string) row {
	f.Helper()
	for _, r := range rows {
		if r.Name == name {
			return r
		}
	}
	f.Fatalf("no %q among %q", name, names(rows))
	return row{}
}

// names leaves out the rows that stand for others.
func names(rows []row) []string {
	var list []string
	for _, r := range rows {
		if r.Kind != "rest" {
			list = append(list, r.Name)
		}
	}
	return list
}

// addsUp checks that rows add up to a total, and so on down.
func (f *folder) addsUp(what string, rows []row, total int, of func(row) int) {
	f.Helper()
	sum := 0
	for _, r := range rows {
		if sum += of(r); r.Bytes < 0 || r.OldBytes < 0 {
			f.Errorf("%s: %s has %d bytes, from %d", what, r.Name, r.Bytes, r.OldBytes)
		}
		if len(r.Rows) > 0 {
			f.addsUp(what+" > "+r.Name, r.Rows, of(r), of)
		}
	}
	f.equal(what, sum, total)
}

func bytesOf(r row) int { return r.Bytes }

// work returns instructions that are too long to inline. They differ in shape by n, and only in
// constants by seed.
func work(n, seed int) string {
	var b strings.Builder
	for i := range 150 + n {
		at := 264 * (i % 240) // Addresses that are near would share a register, and sizes would be less regular.
		fmt.Fprintf(&b, "(i32.store (i32.load (i32.const %d)) (i32.mul (i32.load (i32.const %d)) (i32.const %d)))", at, at+132, 1001+2*seed)
	}
	return b.String()
}
