//go:build jco

package components

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/corpus"
	"github.com/pithwasm/pith/wasi"
	"github.com/pithwasm/pith/wasi/preview2"
)

// jco runs that, and returns the path of its output.
func jco(t *testing.T, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out.wasm")
	if out, err := exec.CommandContext(t.Context(), os.Getenv("PITH_JCO"), append(args, "-o", path)...).CombinedOutput(); err != nil {
		t.Fatalf("jco %v: %v\n%s", args, err, out)
	}
	return path
}

func compileFile(t *testing.T, path string) *component.Component {
	c := must(component.Compile(t.Context(), must(os.ReadFile(path)), nil))
	t.Cleanup(func() { c.Close() })
	return c
}

// withWASI returns a folder that has a world, and WASI's own definitions from jco's package. They are given that
// version, since jco's JavaScript engine needs an earlier one than the package has whole.
func withWASI(t *testing.T, version string, world []byte) string {
	dir, command := t.TempDir(), must(filepath.EvalSymlinks(must(exec.LookPath(os.Getenv("PITH_JCO")))))
	testenv.WriteFile(t, dir, "world.wit", world)
	if err := os.CopyFS(filepath.Join(dir, "deps"), os.DirFS(filepath.Join(command, "../../lib/wit/builtin/0.2.12"))); err != nil {
		t.Fatal(err)
	}
	for _, path := range must(filepath.Glob(filepath.Join(dir, "deps/*/*.wit"))) {
		testenv.WriteFile(t, filepath.Dir(path), filepath.Base(path), bytes.ReplaceAll(must(os.ReadFile(path)), []byte("0.2.12"), []byte(version)))
	}
	return dir
}

func TestRealWASIHasTheTypesThatPithDefines(t *testing.T) {
	dir := withWASI(t, "0.2.12", []byte("package test:all; world all { include wasi:cli/command@0.2.12; include wasi:http/proxy@0.2.12; }"))
	c := compileFile(t, jco(t, "new", jco(t, "embed", "--dummy", "--wit", dir)))
	if _, err := preview2.NewHandler(t.Context(), c, preview2.HandlerConfig{}); err != nil || len(c.Imports()) < 190 {
		t.Errorf("with %d imports: %v", len(c.Imports()), err)
	}
	// What Pith prints of that world must make it again.
	printed := testenv.WriteFile(t, t.TempDir(), "world.wit", []byte(c.WIT()))
	if again := compileFile(t, jco(t, "new", jco(t, "embed", "--dummy", "--wit", printed))); len(again.Imports()) != len(c.Imports()) {
		t.Errorf("the printed world has %d imports of %d", len(again.Imports()), len(c.Imports()))
	}
}

func TestRealCommands(t *testing.T) {
	recipe := exec.CommandContext(t.Context(), "../../bench/corpus/components", testenv.Corpus(t))
	recipe.Env = append(recipe.Environ(), "JCO="+os.Getenv("PITH_JCO"))
	if out, err := recipe.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, w := range corpus.Workloads(t) {
		if strings.Contains(w.Needs, "Dart host") || w.Name == "zigpool" { // They import more than the adapter has: a Dart host, and threads.
			continue
		}
		t.Run(w.Name, func(t *testing.T) {
			out := sha256.New()
			config := wasi.Config{Args: append([]string{w.Name}, w.Args...), Stdout: out}
			if w.Stdin != "" {
				config.Stdin = bytes.NewReader(corpus.Read(t, w.Stdin))
			}
			for name, value := range w.Env {
				config.Env = append(config.Env, name+"="+value)
			}
			if w.Dir != "" {
				config.Mounts = []wasi.Mount{{Path: "/", Dir: filepath.Join(testenv.Corpus(t), w.Dir)}}
			}
			c := compileFile(t, filepath.Join(testenv.Corpus(t), "components", w.Name+".wasm"))
			err := preview2.Run(t.Context(), c, preview2.Config{Config: config}, pith.WithLimits(pith.Limits{StackBytes: 8 << 20}))
			if got := fmt.Sprintf("%x", out.Sum(nil)); err != nil || got != w.StdoutSHA256 {
				t.Errorf("the output has the digest %s: %v", got, err)
			}
		})
	}
}

func TestRealPlugin(t *testing.T) {
	type values = []component.Value
	const host, shapes = "example:plugin/host@1.2.0#", "example:plugin/shapes@1.2.0#"
	var imports component.Imports
	var logged string
	preview2.Define(&imports)
	imports.DefineResource(host+"store", nil)
	imports.Define(host+"log", func(_ *pith.Caller, args values) (component.Value, error) {
		logged = fmt.Sprint(args)
		return nil, nil
	})
	for name, do := range map[string]func(values) component.Value{
		"[constructor]store": func(values) component.Value { return component.Record{} },
		"[method]store.get": func(args values) component.Value {
			return component.Variant{Case: "some", Payload: args[0].(component.Record)[args[1].(string)]}
		},
		"[method]store.put": func(args values) component.Value {
			args[0].(component.Record)[args[1].(string)] = args[2]
			return component.Variant{Case: "ok", Payload: len(args[2].([]byte))}
		},
	} {
		imports.Define(host+name, func(_ *pith.Caller, args values) (component.Value, error) { return do(args), nil })
	}
	system := must(preview2.New(preview2.Config{}))
	defer system.Close()
	c := compileFile(t, jco(t, "componentize", "testdata/plugin/plugin.js", "--wit", "testdata/plugin/plugin.wit"))
	inst := must(system.Instantiate(t.Context(), c, &imports))
	defer inst.Close()
	call := func(name string, args ...component.Value) component.Value {
		return must(inst.Call(t.Context(), name, args...))
	}

	point := func(x, y float64) component.Record { return component.Record{"x": x, "y": y} }
	triangle, nothing := component.Variant{Case: "polygon", Payload: values{point(0, 0), point(4, 0), point(0, 3)}}, component.Variant{Case: "nothing"}
	first, second := call(shapes+"[constructor]canvas", "a"), call(shapes+"[constructor]canvas", "b")
	call(shapes+"[method]canvas.add", first, component.Variant{Case: "circle", Payload: values{point(1, 2), 0.5}})
	call(shapes+"[method]canvas.add", second, nothing)
	both := call(shapes+"[static]canvas.merge", first, second)
	call(shapes+"[method]canvas.save", both)
	got := fmt.Sprintln(call("greet", "Wörld"), call(shapes+"area", triangle), call(shapes+"area", nothing),
		call(shapes+"describe", triangle, []string{"dashed"}, component.Variant{Case: "none"}),
		call(shapes+"[method]canvas.shapes", both), logged, both.(*component.Resource).Drop(t.Context()))
	const want = "Grüß dich, Wörld 👋 {ok 6} {err nothing has no area} unnamed: dashed polygon " +
		"[{circle [map[x:1 y:2] 0.5]} {nothing <nil>}] [info saved 14 bytes: circle,nothing] <nil>\n"
	if got != want {
		t.Errorf(" got %swant %s", got, want)
	}
}

func TestRealServer(t *testing.T) {
	upper := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { must(w.Write(bytes.ToUpper(must(io.ReadAll(r.Body))))) })
	allowed, other := httptest.NewServer(upper), httptest.NewServer(upper)
	defer allowed.Close()
	defer other.Close()
	c := compileFile(t, jco(t, "componentize", "testdata/server/server.js", "--wit", withWASI(t, "0.2.10", must(os.ReadFile("testdata/server/server.wit")))))
	handler := must(preview2.NewHandler(t.Context(), c, preview2.HandlerConfig{
		Config:  preview2.Config{Network: preview2.Network{Connect: []string{allowed.Listener.Addr().String()}}},
		Timeout: 5 * time.Second, Failed: func(_ *http.Request, err error) { t.Logf("%.300v", err) },
	}))
	defer handler.Close()
	server := httptest.NewServer(handler)
	defer server.Close()
	long := strings.Repeat("0123456789", 500_000)
	for _, c := range [][3]string{
		{"/?a", "", "200 hello ?a"}, {"/echo", long, "201 " + long}, {"/fetch?url=" + allowed.URL, "text", "200 200 TEXT"},
		{"/fetch?url=" + other.URL, "text", "502 refused"}, {"/spin", "", "500 Internal Server Error\n"},
	} {
		response := must(http.Post(server.URL+c[0], "text/plain", strings.NewReader(c[1])))
		if got := fmt.Sprint(response.StatusCode, " ", string(must(io.ReadAll(response.Body)))); got != c[2] {
			t.Errorf("%s gives %.100q", c[0], got)
		}
		response.Body.Close()
	}
}
