package release

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
)

// The bounds leave about 2% for ordinary growth. docs/internals/architecture.md says what to look for if one fails.
const (
	mostForARunner    = 4_490_000
	mostAddedToAHost  = 1_810_000
	mostAddedWithWASI = 2_380_000
)

// buildFor fixes the target, on which sizes depend.
const buildFor = "export GOOS=linux GOARCH=amd64 GOAMD64=v1\n"

// With -v, this gives the figures of docs/performance.md.
func TestWhatARunOnlyHostAdds(t *testing.T) {
	testenv.NeedLinux(t)
	testenv.Slow(t)
	dir := t.TempDir()
	shell(t, dir, buildFor+`
		hosts="./release/testdata/baseline ./release/testdata/imports ./release/testdata/runonly ./images/testdata/host"
		go -C "$ROOT/test" build -o "$PWD/stripped/" -ldflags='-s -w' $hosts
		go -C "$ROOT/test" build -o "$PWD/plain/" $hosts`)
	size := func(kind, name string) int64 { return must(os.Stat(filepath.Join(dir, kind, name))).Size() }
	added := func(kind, name string) int64 { return size(kind, name) - size(kind, "baseline") }
	for _, kind := range []string{"stripped", "plain"} {
		t.Logf("%s: the baseline has %d bytes; Pith adds %d, and with WASI %d, of which its imports are %d",
			kind, size(kind, "baseline"), added(kind, "runonly"), added(kind, "host"), added(kind, "imports"))
	}
	for host, most := range map[string]int64{"runonly": mostAddedToAHost, "host": mostAddedWithWASI} {
		if n := added("stripped", host); n > most {
			t.Errorf("Pith adds %d bytes to %s, stripped, and may add %d", n, host, most)
		}
	}
}

func TestTheRunnerStaysSmall(t *testing.T) {
	testenv.NeedLinux(t)
	testenv.Slow(t)
	dir := t.TempDir()
	shell(t, dir, buildFor+`go -C "$ROOT" build -o "$PWD/" -ldflags='-s -w' ./cmd/pith-run`)
	runner := must(os.ReadFile(filepath.Join(dir, "pith-run")))
	t.Logf("the runner has %d bytes", len(runner))
	if len(runner) > mostForARunner {
		t.Errorf("it may have %d", mostForARunner)
	}
	if bytes.Contains(runner, []byte("pith/component.")) || bytes.Contains(runner, []byte("pith/internal/component/")) {
		t.Error("it has code for components")
	}
	// A stripped program still has the name of each function, between zero bytes.
	for function, wanted := range map[string]bool{
		"net.ListenTCP":                       true,
		"encoding/json.Marshal":               false,
		"encoding/binary.Decode":              false,
		"strconv.ParseFloat":                  false,
		"os.ReadDir":                          false,
		"golang.org/x/sys/unix.anyToSockaddr": false,
	} {
		if linked := bytes.Contains(runner, []byte("\x00"+function+"\x00")); linked != wanted {
			t.Errorf("%s: linked is %t", function, linked)
		}
	}
}
