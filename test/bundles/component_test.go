package bundles

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/bundle"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/test/setup"
)

// withComponents is here with the larger runner too, under its plain name.
func withComponents(t *testing.T) folder {
	t.Helper()
	testenv.NeedLinux(t)
	f := here(t)
	f.write(bundle.ComponentRunner, must(os.ReadFile(setup.Runner(bundle.ComponentRunner, image.DefaultTarget()))))
	f.write("parts.wasm", must(wat.Assemble(string(must(os.ReadFile("../../cmd/pith/testdata/modules/parts.wat"))))))
	f.write("handler.wasm", must(wat.Assemble(string(must(os.ReadFile("../components/testdata/handler.wat"))))))
	return f
}

func TestAComponentIsBundled(t *testing.T) {
	f := withComponents(t)
	f.run(0, "pith", "bundle", "--allow-connect", "127.0.0.1:9", "--max-memory", "1MiB", "-o", "app", "parts.wasm")
	f.want(f.run(0, "app"), "hello\n")
	f.run(1, "app", "--help") // The guest fails if it has an argument.
	f.want(f.run(0, "pith", "inspect", "app"), "pith-run-component ", "--allow-connect=127.0.0.1:9", "export wasi:cli/run@0.2.3;")
	f.want(f.run(0, "pith", "size", "--by", "module", "app"), " glue\n")

	for _, name := range []string{"parts", "show"} {
		f.run(0, "pith", "build", name+".wasm")
	}
	f.want(f.run(0, bundle.ComponentRunner, "parts.pith"), "hello\n")
	f.want(f.run(0, bundle.ComponentRunner, "show.pith", "a"), "show.pith\x00a\x00")
	f.want(f.run(1, f.runner, "parts.pith"), "pith-run-component")
}

func TestABundledComponentServes(t *testing.T) {
	f := withComponents(t)
	f.run(0, "pith", "bundle", "--addr", "127.0.0.1:0", "--crash-dir", "crashes", "-o", "app", "handler.wasm")
	cmd := f.command("app")
	stderr := bufio.NewReader(must(cmd.StderrPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	url := strings.TrimSpace(strings.TrimPrefix(must(stderr.ReadString('\n')), "app: serving "+f.path("app")+" at "))
	for path, want := range map[string]string{"a?b": "200 hello /a?b", "trap": "500 Internal Server Error\n"} {
		response := must(http.Get(url + path))
		if got := fmt.Sprintf("%d %s", response.StatusCode, must(io.ReadAll(response.Body))); got != want {
			t.Errorf("/%s gives %q", path, got)
		}
		response.Body.Close()
	}
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	f.write("server.log", must(io.ReadAll(stderr)))
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
	f.want(f.run(0, "pith", "symbolize", "-d", "app.debug", "-i", "server.log"), `app: GET "/trap" has failed`, "#0 crash ", "module=main")
	f.want(f.run(0, "pith", "triage", "-d", "app.debug", "crashes"), "1 crash in 1 group", "handle")
}

func TestWhatBundlingAComponentRefuses(t *testing.T) {
	f := withComponents(t)
	f.write("empty.wasm", must(wat.Assemble(`(component)`)))
	f.write("needy.wasm", must(wat.Assemble(strings.Replace(string(must(os.ReadFile("../../cmd/pith/testdata/modules/parts.wat"))),
		"wasi:cli/environment", "wasi:keyvalue/store", 1))))
	for args, want := range map[string]string{
		"--runner " + f.runner + " parts.wasm":  "a component needs pith-run-component",
		"--target freebsd/arm64 parts.wasm":     bundle.RunnerName(bundle.ComponentRunner, must(arch.ParseTarget("freebsd/arm64"))),
		"empty.wasm":                            "neither a command nor a server",
		"needy.wasm":                            `"wasi:keyvalue/store@0.2.3#get-arguments": unknown import`,
		"--addr :80 parts.wasm":                 "does not export wasi:http/incoming-handler",
		"--addr 80 handler.wasm":                "a host and a port",
		"--allow-connect a.test parts.wasm":     "HOST:PORT",
		"--tcplisten 127.0.0.1:80 parts.wasm":   "use --allow-listen",
		"--allow-listen 127.0.0.1:80 show.wasm": "apply only to a component",
		"--max-requests 2 show.wasm":            "only a component can serve",
	} {
		f.want(f.run(1, "pith", append([]string{"bundle", "-o", "app"}, strings.Fields(args)...)...), want)
	}
}
