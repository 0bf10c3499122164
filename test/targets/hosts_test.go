package targets

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/setup"
)

// buildsAlike builds a module on both machines, for each target with each set of flags.
func buildsAlike(t *testing.T, module string, flagSets ...string) {
	t.Helper()
	for _, target := range targets {
		t.Run(filepath.Base(module)+" "+string(target), func(t *testing.T) {
			t.Parallel()
			here, arm := thisMachine(t), armMachine(t)
			for _, flags := range flagSets {
				args := append([]string{"build", "-o", "app.pith", "--target", string(target), module}, strings.Fields(flags)...)
				here.pith(0, "", args...)
				arm.pith(0, "", args...)
				for _, name := range []string{"app.pith", "app.pith.debug"} {
					if !bytes.Equal(here.read(name), arm.read(name)) {
						t.Errorf("with %q, the machines build different files for %s", flags, name)
					}
				}
			}
		})
	}
}

func TestEveryHostBuildsTheSameFiles(t *testing.T) {
	buildsAlike(t, crashModule, "-O speed", "-O size --call-stack-features=all --obfuscate", "--call-stack-features=all,locals")
	for _, name := range []string{"simd", "gc", "fibers", "exceptions"} {
		buildsAlike(t, must(filepath.Abs("../compat/testdata/v1/modules/"+name+".wasm")), "-O speed", "-O size")
	}
}

func TestEveryHostBuildsARealProgramAlike(t *testing.T) {
	buildsAlike(t, filepath.Join(testenv.Corpus(t), "sqlite.wasm"), "-O speed", "-O size")
}

// Go fuses x*y+z on some processors, unless the product is converted. That rounds once and not twice, so a
// choice that is weighed with it would depend on the host, though too seldom for a comparison to show.
func TestTheCompilerHasNoFusedArithmetic(t *testing.T) {
	testenv.Slow(t)
	const mask, fused = 0xff000000, 0x1f000000 // fmadd, fmsub, fnmadd and fnmsub
	file := must(elf.Open(setup.CommandForARM64()))
	defer file.Close()
	text := file.Section(".text")
	code, ours, elsewhere := must(text.Data()), 0, 0
	for _, s := range must(file.Symbols()) {
		if elf.ST_TYPE(s.Info) != elf.STT_FUNC {
			continue
		}
		isOurs := false
		for _, pkg := range []string{"build", "compiler", "debuginfo", "frametable", "image", "wasm"} {
			isOurs = isOurs || strings.HasPrefix(s.Name, "github.com/pithwasm/pith/internal/"+pkg)
		}
		if isOurs {
			ours++
		}
		for body := code[s.Value-text.Addr:][:s.Size]; len(body) >= 4; body = body[4:] {
			switch {
			case binary.LittleEndian.Uint32(body)&mask != fused:
			case isOurs:
				t.Errorf("%s has a fused multiplication: convert the product to its own type", s.Name)
			case strings.HasPrefix(s.Name, "math."):
				elsewhere++
			}
		}
	}
	if ours == 0 || elsewhere == 0 {
		t.Errorf("the search saw %d of the compiler's functions, and %d fused instructions in package math", ours, elsewhere)
	}
}
