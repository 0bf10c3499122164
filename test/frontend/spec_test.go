package frontend

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/test/wast"
)

// validate checks a whole module, and returns the features that it uses.
func validate(binary []byte) (wasm.Features, error) {
	m, err := wasm.Decode(binary)
	if err != nil {
		return 0, err
	}
	return m.ValidateBodies()
}

// specModule is a module of a test script, with the command that it is part of.
type specModule struct {
	wast.Command
	place  string
	binary []byte
}

func (m specModule) isValid() bool {
	return m.Kind != wast.AssertMalformed && m.Kind != wast.AssertInvalid
}

func (m specModule) isMalformedText() bool { return m.Module.Quoted && m.Kind == wast.AssertMalformed }

// moduleCommands returns the commands that have a module, in the suites that match a pattern.
func moduleCommands(t testing.TB, suites string) []specModule {
	t.Helper()
	dir := filepath.Join(testenv.Spec(t), suites)
	paths, _ := filepath.Glob(filepath.Join(dir, "*.wast"))
	if len(paths) == 0 {
		testenv.Skip(t, "%s has no .wast scripts", dir)
	}
	var modules []specModule
	for _, path := range paths {
		commands, err := wast.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		script := filepath.Base(filepath.Dir(path)) + "/" + filepath.Base(path)
		for _, c := range commands {
			if c.Module != nil {
				modules = append(modules, specModule{Command: c, place: fmt.Sprintf("%s:%d", script, c.Line)})
			}
		}
	}
	return modules
}

// specModules assembles the modules of a suite, but those that test only the text format.
func specModules(t testing.TB, suite string) []specModule {
	t.Helper()
	var modules []specModule
	for _, m := range slices.DeleteFunc(moduleCommands(t, suite), specModule.isMalformedText) {
		var err error
		if m.binary, err = m.Module.Binary(); err != nil {
			t.Errorf("%s: %v", m.place, err)
			continue
		}
		modules = append(modules, m)
	}
	return modules
}

func TestAssemblerRejectsMalformedText(t *testing.T) {
	rejected := 0
	for _, m := range moduleCommands(t, "core") {
		// The assembler does not check the annotations that it skips.
		if !m.isMalformedText() || strings.HasPrefix(m.place, "core/annotations.wast") {
			continue
		}
		if _, err := m.Module.Binary(); err == nil {
			t.Errorf("%s: got no error, want %q", m.place, m.Text)
		}
		rejected++
	}
	t.Logf("%d texts rejected", rejected)
}

func TestSpecModules(t *testing.T) {
	for _, suite := range []string{"core", "legacy-exceptions", "stack-switching"} {
		t.Run(suite, func(t *testing.T) {
			var valid, rejected int
			for _, m := range specModules(t, suite) {
				_, err := validate(m.binary)
				var fault *wasm.Error
				// The reason for which bytes are malformed depends on the order of decoding.
				reason, _, _ := strings.Cut(m.Text, ":")
				switch {
				case m.isValid() && err == nil:
					valid++
				case m.isValid():
					t.Errorf("%s: %v", m.place, err)
				case !errors.As(err, &fault):
					t.Errorf("%s: got %v, want %q", m.place, err, m.Text)
				case int(fault.Offset) > len(m.binary):
					t.Errorf("%s: the offset is outside the file: %v", m.place, err)
				case m.Kind == wast.AssertInvalid && !strings.Contains(fault.Message, reason):
					t.Errorf("%s: got %q, want %q", m.place, fault.Message, reason)
				default:
					rejected++
				}
			}
			t.Logf("%d modules accepted, %d rejected", valid, rejected)
		})
	}
}
