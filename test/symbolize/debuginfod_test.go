package symbolize

import (
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pithwasm/pith/internal/testenv"
)

// debuginfod listens on every address, so this test runs itself again in a network namespace that
// has only loopback.
func TestDebuginfod(t *testing.T) {
	debuginfod, unshare, ip := testenv.Tool(t, "debuginfod"), testenv.Tool(t, "unshare"), testenv.Tool(t, "ip")
	testenv.NeedRuntime(t)
	f := newFolder(t)
	if os.Getenv(commandVariable) == "" {
		inNamespace := []string{"--net"}
		if os.Geteuid() != 0 {
			inNamespace = append(inNamespace, "--map-root-user")
		}
		if output, err := f.command(unshare, append(inNamespace, "true")...).CombinedOutput(); err != nil {
			testenv.Skip(t, "this system does not allow a network namespace: %s", output)
		}
		cmd := f.command(unshare, append(inNamespace, must(os.Executable()), "-test.run=^TestDebuginfod$", "-test.v", "-test.timeout=1m")...)
		cmd.Dir, cmd.Env = "", append(cmd.Env, commandVariable+"="+command())
		if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS") {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	f.run(0, "", ip, "link", "set", "lo", "up")
	for _, device := range must(net.Interfaces()) {
		if device.Flags&net.FlagUp != 0 && device.Flags&net.FlagLoopback == 0 {
			t.Fatalf("the namespace has the interface %s", device.Name)
		}
	}

	log := f.crash(crashModule)
	const url = "http://127.0.0.1:8002"
	server := f.command(debuginfod, "--port=8002", "--database=:memory:", "--scan-file-dir", "symbols")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() {
		_ = server.Process.Kill() // it may have been stopped already
		_ = server.Wait()
	}
	defer stop()
	for ; ; time.Sleep(50 * time.Millisecond) { // until it has scanned the folder
		if response, err := http.Get(url + "/buildid/" + buildID(log) + "/debuginfo"); err == nil {
			if response.Body.Close(); response.StatusCode == http.StatusOK {
				break
			}
		}
	}

	f.env = append(f.env, "DEBUGINFOD_URLS=http://127.0.0.1:8003 "+url+"/")
	got, _ := f.pith(0, log, "symbolize")
	f.equal(frames(got), crashFrames)
	unknown := strings.ReplaceAll(log, buildID(log), strings.Repeat("ab", 20))
	got, message := f.pith(1, unknown, "symbolize")
	f.equal(got, unknown)
	f.contains(message, buildID(unknown), "no debug file was found", "8003")

	stop()
	got, _ = f.pith(0, log, "symbolize")
	f.equal(frames(got), crashFrames)
}
