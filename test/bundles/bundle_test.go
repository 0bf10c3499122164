package bundles

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/bundle"
	"github.com/pithwasm/pith/internal/image"
)

func TestEveryArgumentOfABundleIsTheGuests(t *testing.T) {
	f := here(t)
	f.want(f.run(0, "pith", "bundle", "--env", "A=1,2 \"é\"\n", "--env", "PASSED", "--timeout", "1m", "-o", "app", "show.wasm"), "bytes for "+image.DefaultTarget().String())
	got := f.run(0, "app", "--help", "--env", "SECRET", "--", "-")
	if want := "app\x00--help\x00--env\x00SECRET\x00--\x00-\x00A=1,2 \"é\"\n\x00PASSED=here\x00"; got != want {
		t.Errorf("the guest has %q, want %q", got, want)
	}
}

func TestABundlesCrashSymbolizes(t *testing.T) {
	f := here(t)
	f.run(0, "pith", "bundle", "-o", "app", "crash.wasm")
	f.symbolizes(f.run(134, "app"), "app.debug")

	f.run(0, "pith", "build", "--split-debug-info", "symbols", "--checks", "explicit", "crash.wasm")
	f.run(0, "pith", "bundle", "--crash-dir", "crashes", "-o", "other", "crash.pith")
	f.symbolizes(f.run(134, "other"), "symbols")
	f.want(f.run(0, "pith", "triage", "-d", "symbols", "crashes"), "1 crash in 1 group")
	if b := must(bundle.Read(f.read("other"))); !bytes.Equal(b.Image, f.read("crash.pith")) || !slices.Equal(b.Flags, []string{"--crash-dir=crashes"}) {
		t.Errorf("the bundle has another image, or the flags %q", b.Flags)
	}
}

func TestABundleHasItsLimits(t *testing.T) {
	f := here(t)
	for flags, want := range map[string]string{
		"--fuel 100 crash.wasm":                  "out of fuel",
		"--max-memory 1kB crash.wasm":            "app: ",
		"--trap-unknown-imports unknown.wasm":    `called the unknown import "env" "log"`,
		"--trace-format json -O size crash.wasm": `"pith_trace":1`,
	} {
		f.run(0, "pith", append([]string{"bundle", "-o", "app"}, strings.Fields(flags)...)...)
		out, _ := f.command("app").CombinedOutput()
		f.want(string(out), want)
	}
}

func TestABundleAndTheRunnerStartFromASnapshot(t *testing.T) {
	f := here(t)
	f.write("greeting.txt", []byte("hello from the build"))
	f.run(0, "pith", "build", "--init", "load", "--read-only-dir", ".", "prepared.wasm")
	f.run(0, "pith", "bundle", "-o", "app", "prepared.pith")
	f.want(f.run(0, "app"), "hello from the build")
	f.want(f.run(0, f.runner, "prepared.pith"), "hello from the build")
}

func TestABundleServes(t *testing.T) {
	f := here(t)
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().String()
	f.run(0, "pith", "bundle", "--tcplisten", address, "--dir", ".", "--timeout", "1m", "-o", "app", "serve.wasm")
	f.want(f.run(1, "app"), "app: listen tcp4 "+address)
	free.Close()

	cmd := f.command("app")
	stdout := bufio.NewReader(must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	must(stdout.ReadString('\n'))
	conn := must(net.Dial("tcp", address))
	defer conn.Close()
	if reply, err := io.ReadAll(conn); string(reply) != "hello\n" || err != nil || cmd.Wait() != nil {
		t.Errorf("the reply is %q, with %v and %v", reply, err, cmd.ProcessState)
	}
}

func TestBundlingIsReproducible(t *testing.T) {
	f := here(t)
	f.run(0, "pith", "bundle", "--dir", "a", "--env", "B", "-j", "1", "-o", "app", "crash.wasm")
	first := f.read("app")
	f.run(0, "pith", "bundle", "--env", "B", "--dir", "a", "-o", "app", "crash.wasm")
	if !bytes.Equal(first, f.read("app")) {
		t.Error("the bundles differ")
	}
}

func TestADamagedBundleSaysSo(t *testing.T) {
	f := here(t)
	f.run(0, "pith", "bundle", "--max-memory", "1GB", "-o", "app", "crash.wasm")
	whole := f.read("app")
	b := must(bundle.Read(whole))
	flipped := slices.Clone(whole)
	flipped[b.ImageOffset+1000] ^= 1
	end := b.ImageOffset + uint64(len(b.Image)) + b.FlagsSize
	for _, damaged := range [][]byte{whole[:end-3], whole[:end-b.FlagsSize], whole[:b.ImageOffset+5000], whole[:b.ImageOffset], flipped} {
		f.write("damaged", damaged)
		f.want(f.run(1, "damaged"), "damaged: ", " is damaged")
	}
}

func TestWhatBundlingRefuses(t *testing.T) {
	f := here(t)
	other := "linux/arm64"
	if image.DefaultTarget().Arch() == arch.ARM64 {
		other = "linux/amd64"
	}
	f.run(0, "pith", "build", "show.wasm")
	f.run(0, "pith", "build", "--target", other, "-o", "other.pith", "show.wasm")
	f.run(0, "pith", "bundle", "-o", "app", "show.pith")
	app := f.read("app")
	f.write("image.wasm", f.read("show.pith"))
	f.write("old", bytes.Replace(f.read(f.runner), []byte("\x00"+pith.Version+"\x00"), []byte("\x00"+strings.Repeat(".", len(pith.Version))+"\x00"), 1))
	for args, want := range map[string]string{
		"show.pith":                                                 "expected -o",
		"-o show.pith show.pith":                                    "is the input",
		"-o " + f.runner + " show.pith":                             "is the runner",
		"-o app other.pith":                                         "there is no runner for " + other + " beside pith",
		"-o app --runner " + f.runner + " other.pith":               "other.pith is for " + other,
		"-o app --runner pith show.pith":                            "pith is not a runner",
		"-o app2 --runner app show.pith":                            "is a bundle already",
		"-o app --runner old show.pith":                             "take both from one release",
		"-o app math.wasm":                                          "exports no function _start",
		"-o app unknown.wasm":                                       "not WASI's:\n  \"env\" \"log\"\n  \"wasi_snapshot_preview1\" \"no_such_call\"\nIf the guest",
		"-o app image.wasm":                                         "--allow-precompiled",
		"-o app -O size show.pith":                                  "--optimize cannot change show.pith",
		"-o app --fuel 1 show.pith":                                 "does not count fuel",
		"-o app --trace-format wamr show.wasm":                      "--call-stack-features",
		"-o app --dir :: show.pith":                                 "HOST::GUEST",
		"-o app --sha256 " + strings.Repeat("0", 64) + " show.pith": "should be 0000",
	} {
		f.want(f.run(1, "pith", append([]string{"bundle"}, strings.Fields(args)...)...), want)
	}
	if _, err := os.Stat(f.path("app.debug")); err == nil || !bytes.Equal(app, f.read("app")) {
		t.Error("a failure has changed the outputs")
	}
}
