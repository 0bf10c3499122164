package golden

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler"
	"github.com/pithwasm/pith/internal/compiler/instrument"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/compiler/target/arm64/disasm"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat"
)

func TestARM64(t *testing.T) {
	checkListings(t, "arm64", allExamples, pith.CompileOptions{Target: pith.LinuxARM64}, armListing.withoutAddresses)
}

var armListing = listingSyntax{
	transfer: regexp.MustCompile(`^(b|bl|b\.\w+|(?:cbn?z|tbn?z|adr) .*,) (0x[0-9a-f]+)$`), call: "bl",
	relative: regexp.MustCompile(`(adrp \w+, )0x[0-9a-f]+|(\[x16),#\d+|(add x16, x16), #0x[0-9a-f]+`), shown: "$1$2$3…",
}

var (
	armReserved = regexp.MustCompile(`\b[wx](18|27|28)\b`)
	// armStackStep finds what an instruction adds to the stack pointer.
	armStackStep = regexp.MustCompile(`\[sp,#(-?\d+)\]!|\[sp\],#(-?\d+)|^(?:add|sub) sp, \w+, #(0x[0-9a-f]+)$`)
	armLoadPair  = regexp.MustCompile(`^ldp (\w+), (\w+),`)
)

// QEMU lets code get away with much that a processor or a system would not.
func TestARM64KeepsTheRules(t *testing.T) {
	sources := append(must(filepath.Glob("testdata/*/*.wat")), must(filepath.Glob("../../bench/gc/*.wat"))...)
	for _, source := range sources {
		module := must(wat.Assemble(string(must(os.ReadFile(source)))))
		for _, record := range []*instrument.RecordOptions{nil, {FuncIdx: true, IP: true}, {PerCall: true, Values: true, Locals: true}} {
			checkARM64(t, source, module, compiler.Options{Record: record})
		}
	}
}

func TestARM64KeepsTheRulesInRealPrograms(t *testing.T) {
	for _, name := range []string{"zstd.wasm", "eigen.wasm", "dukthrow.wasm"} {
		checkARM64(t, name, must(os.ReadFile(filepath.Join(testenv.Corpus(t), name))), compiler.Options{Options: plan.Options{Small: name == "dukthrow.wasm"}})
	}
}

func checkARM64(t *testing.T, name string, module []byte, options compiler.Options) {
	options.Arch = arch.ARM64
	result, err := compiler.Compile(budget.New(t.Context(), 0), must(wasm.Decode(module)), options)
	check(t, err)
	for code := result.Program.Code[:result.Program.ConstantsStart]; len(code) > 0; code = code[aarch64.InstructionSize:] {
		text := disasm.Decode(code, 0).Text
		if fault := faultOf(text); fault != "" {
			t.Fatalf("%s: %q %s", name, text, fault)
		}
	}
}

func faultOf(instruction string) string {
	step, pair := armStackStep.FindStringSubmatch(instruction), armLoadPair.FindStringSubmatch(instruction)
	switch {
	case strings.HasPrefix(instruction, "."):
		return "is no instruction of ARMv8.0"
	case armReserved.MatchString(instruction):
		return "names a register that is not the guest's"
	case step != nil && must(strconv.ParseInt(strings.Join(step[1:], ""), 0, 64))%16 != 0:
		return "misaligns the stack pointer"
	case pair != nil && pair[1] == pair[2]:
		return "loads a register twice"
	}
	return ""
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
