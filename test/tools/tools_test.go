package tools

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/setup"
)

func TestMain(m *testing.M) { setup.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// run returns what a tool prints on its standard output and its standard error.
func run(t *testing.T, input, tool string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, tool), args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &out, &errs
	cmd.Env = append(os.Environ(), "HOME="+t.TempDir(), "DEBUGINFOD_URLS=") // none of the user's caches or servers
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s %q: %v\n%s%s", tool, args, err, &out, &errs)
	}
	return out.String(), errs.String()
}

// command returns the path of the pith command.
func command(t *testing.T) string {
	t.Helper()
	testenv.NeedLinux(t)
	return setup.Command()
}

// appModule compiles testdata/app.c.
func appModule(t *testing.T) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "app.wasm")
	// Linking on its own keeps clang from running wasm-opt, if that is installed.
	run(t, "", "clang-19", "--target=wasm32", "-g", "-O2", "-c", "-o", path+".o", must(filepath.Abs("testdata/app.c")))
	run(t, "", "wasm-ld-19", "--no-entry", "-o", path, path+".o")
	return must(os.ReadFile(path))
}

// save builds a module as "pith build" does, and returns the image's path.
func save(t *testing.T, module []byte, opts *pith.SaveOptions) string {
	t.Helper()
	return saveWith(t, module, nil, opts)
}

func saveWith(t *testing.T, module []byte, compile *pith.CompileOptions, opts *pith.SaveOptions) string {
	t.Helper()
	img := must(pith.Compile(t.Context(), module, compile))
	defer img.Close()
	path := filepath.Join(t.TempDir(), "app.pith")
	if err := img.Save(path, opts); err != nil {
		t.Fatal(err)
	}
	return path
}

// line returns the position of the line of app.c that has the given comment.
func line(comment string) string {
	before, _, found := strings.Cut(string(must(os.ReadFile("testdata/app.c"))), "// "+comment+"\n")
	if !found {
		panic("no line has the comment " + comment)
	}
	return fmt.Sprint("app.c:", 1+strings.Count(before, "\n"))
}
