package targets

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
)

// A device that compiles a stripped module makes no debug file for anyone. Its crashes must read at home as those
// of an image that was built there.
func TestCrashesOfAModuleThatTheDeviceCompiled(t *testing.T) {
	testenv.Slow(t)
	// A custom section before the code, as Go's linker writes, makes stripping move every offset.
	const headerSize = 8
	module := must(os.ReadFile(crashModule))
	module = slices.Concat(module[:headerSize], []byte("\x00\x06\x05first"), module[headerSize:])

	for name, c := range map[string]struct {
		device func(*testing.T) machine
		flags  string
	}{
		"default":         {thisMachine, ""},
		"explicit":        {thisMachine, "--checks=explicit"},
		"recorded frames": {thisMachine, "--frames=per-function -O size"},
		"arm64":           {armMachine, ""},
		"arm64, explicit": {armMachine, "--checks=explicit"},
	} {
		t.Run(name, func(t *testing.T) {
			home, device, flags := thisMachine(t), c.device(t), strings.Fields(c.flags)
			testenv.WriteFile(t, home.dir, "app.wasm", module)
			testenv.WriteFile(t, device.dir, "app.wasm", must(wasm.StripCustom(module)))
			home.pith(0, "", "build", "app.wasm")
			want := sourceFrames(home.pith(134, "", "run", "app.pith"))
			if !strings.HasPrefix(want, "peek at crash.c:6:10 func=8 wasm=0x224\n") {
				t.Fatalf("at home, the frames are\n%s", want)
			}

			device.pith(0, "", append([]string{"build", "--no-debug-info", "app.wasm"}, flags...)...)
			runs := [][]string{{"app.pith"}}
			if !strings.Contains(c.flags, "--frames") { // which only pith build has
				runs = append(runs, append(flags, "--no-cache", "app.wasm"))
			}
			for _, args := range runs {
				log := device.pith(134, "", append([]string{"run", "--crash-dir", "crashes"}, args...)...)
				if strings.Contains(log, "crash.c") {
					t.Errorf("the device knows the source:\n%s", log)
				}
				if got := sourceFrames(home.pith(0, log, "symbolize", "--wasm", "app.wasm")); got != want {
					t.Errorf("%q: got\n%s\nwant\n%s", args, got, want)
				}
			}
			groups := home.pith(0, "", "triage", "--wasm", "app.wasm", device.path("crashes"))
			if !strings.Contains(groups, " in 1 group\n") || !strings.Contains(groups, "peek at crash.c:6:10") {
				t.Errorf("triage gives\n%s", groups)
			}
		})
	}
}

// sourceFrames returns what a log's frames say, apart from what depends on the machine code.
func sourceFrames(log string) (text string) {
	for _, m := range regexp.MustCompile(`#\d+ (.*?) ?(?:\(inlined\) )?\[pith:\S+( func=\d+ wasm=\w+)`).FindAllStringSubmatch(log, -1) {
		text += m[1] + m[2] + "\n"
	}
	return text
}
