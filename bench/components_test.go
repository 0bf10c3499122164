package main

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samyfodil/wazy"
	wazycomponent "github.com/samyfodil/wazy/component"
	"github.com/samyfodil/wazy/imports/wasip2"

	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/wasi"
	"github.com/pithwasm/pith/wasi/preview2"
)

// fromRust reads a component that rustc has made for wasm32-wasip2. The module of wazy has them.
func fromRust(t *testing.T, name string) ([]byte, *component.Component) {
	t.Helper()
	testenv.Slow(t)
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/samyfodil/wazy").Output()
	if err != nil {
		t.Fatal(err)
	}
	binary, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "imports/wasip2/testdata", name+".component.wasm"))
	if err != nil {
		t.Fatal(err)
	}
	c, err := component.Compile(t.Context(), binary, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return binary, c
}

func TestRustsCommandsAgreeWithWazy(t *testing.T) {
	const input = "Grüß dich,\nWorld"
	for _, name := range []string{"f08_filewrite", "f13_json", "f16_unicode", "f21_wc", "f33_createlist"} {
		binary, c := fromRust(t, "conformance/"+name)
		var got, want bytes.Buffer
		config := wasi.Config{Args: []string{name}, Stdin: strings.NewReader(input), Stdout: &got, Mounts: []wasi.Mount{{Path: "/", Dir: t.TempDir()}}}
		if err := preview2.Run(t.Context(), c, preview2.Config{Config: config}); err != nil {
			t.Fatal(name, err)
		}
		runtime := wazy.NewRuntime(t.Context())
		defer runtime.Close(t.Context())
		theirs := wasip2.Config{Stdin: strings.NewReader(input), Stdout: &want, FS: wazy.NewFSConfig().WithDirMount(t.TempDir(), "/")}
		inst, err := wazycomponent.Instantiate(t.Context(), runtime, binary, wasip2.With(theirs)...)
		if err == nil {
			err = startOnWazy(t.Context(), inst)
		}
		if err != nil || got.Len() == 0 || got.String() != want.String() {
			t.Errorf("%s prints %q, and on wazy %q, %v", name, &got, &want, err)
		}
	}
}

func TestRustsSocketsReachEachOther(t *testing.T) {
	for server, client := range map[string]string{"real_udp_server": "real_udp", "real_tcp_listen": "real_tcp"} {
		_, serving := fromRust(t, server)
		_, asking := fromRust(t, client)
		lines, stdout := io.Pipe()
		go func() {
			config := preview2.Config{Config: wasi.Config{Stdout: stdout}, Network: preview2.Network{Listen: []string{"127.0.0.1:0"}}}
			stdout.CloseWithError(preview2.Run(t.Context(), serving, config))
		}()
		log := bufio.NewReader(lines)
		line, err := log.ReadString('\n')
		if err != nil {
			t.Fatal(err)
		}
		ended := make(chan error)
		go func() {
			_, err := io.Copy(io.Discard, log)
			ended <- err
		}()
		var reply bytes.Buffer
		address := strings.TrimSpace(strings.TrimPrefix(line, "listening on "))
		config := wasi.Config{Args: []string{client, address, "hello"}, Stdout: &reply}
		if err := preview2.Run(t.Context(), asking, preview2.Config{Config: config, Network: preview2.Network{Connect: []string{address}}}); err != nil {
			t.Fatal(err)
		}
		if err := <-ended; err != nil || reply.String() != "HELLO" {
			t.Errorf("%s has answered %q, %v", server, &reply, err)
		}
	}
}
