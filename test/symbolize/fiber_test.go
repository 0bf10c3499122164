package symbolize

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/symbolize"
)

func TestFiberBoundariesSurviveSymbolizing(t *testing.T) {
	f := newFolder(t)
	f.write("app.wasm", must(wat.Assemble(`(module
  (type $f (func)) (type $k (cont $f)) (elem declare func $task)
  (func $task (unreachable))
  (func $main (export "_start") (resume $k (cont.new $k (ref.func $task)))))`)))
	text := f.crash("app.wasm")
	got, _ := f.pith(0, text, "symbolize", "-d", "symbols")
	f.contains(got, "  #0 task [", "\n  #1 [pith:fiber-boundary]\n  #2 main [")

	_, asJSON := f.pith(134, "", "run", "--trace-format=json", "app.pith")
	for _, log := range []string{text, got, asJSON} {
		out, _ := f.pith(0, log, "symbolize", "-d", "symbols", "--json")
		var trace symbolize.Trace
		if err := json.Unmarshal([]byte(out), &trace); err != nil || len(trace.Frames) != 3 {
			t.Fatalf("%v in %s", err, out)
		}
		f.equal(fmt.Sprint(trace.Frames[0].Name, trace.Frames[1], trace.Frames[2].Name), fmt.Sprint("task", symbolize.Frame{FiberBoundary: true}, "main"))
	}

	// Other engines show no boundary, and a resume is then the call that leads to the next frame.
	_, log := f.pith(134, "", "run", "--trace-format=wamr", "app.wasm")
	got, _ = f.pith(0, log, "symbolize", "--wasm", "app.wasm")
	f.contains(got, "#0 task [func=0 ", "#1 main [func=1 ")
}
