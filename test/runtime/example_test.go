package runtime

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

func TestExampleModuleMatchesItsText(t *testing.T) {
	text, binary := must(os.ReadFile("../../examples/embed/guest.wat")), must(os.ReadFile("../../examples/embed/guest.wasm"))
	if !bytes.Equal(must(wat.Assemble(string(text))), binary) {
		t.Error("guest.wasm is out of date: guest.wat says how to assemble it")
	}
}

func TestEmbeddingExample(t *testing.T) {
	testenv.NeedRuntime(t)
	program := filepath.Join(t.TempDir(), "embed")
	if out, err := exec.CommandContext(t.Context(), testenv.Tool(t, "go"), "-C", "../..", "build", "-o", program, "./examples/embed").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	cmd := testenv.Command(t, program)
	cmd.Dir = "../.."
	const want = `the guest says "Hello from WebAssembly!"
fib(30) = 832040
average(10, 0) trapped: integer divide by zero
  in divide, at offset 0x96 of guest.wasm
  in average, at offset 0x9e of guest.wasm
spin timed out: true
`
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != want {
		t.Errorf("got %v and\n%s", err, out)
	}
}
