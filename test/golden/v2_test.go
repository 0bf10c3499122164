package golden

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler"
	"github.com/pithwasm/pith/internal/compiler/instrument"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/compiler/target/amd64/disasm"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat"
)

// The other examples are compiled as for v3, but for the encodings.
func TestV2(t *testing.T) {
	options := pith.CompileOptions{Target: pith.LinuxAMD64, CPU: x86.V2}
	for _, examples := range []string{"selection/baseline", "selection/float"} {
		checkListings(t, "amd64-v2", examples, options, x86Listing.withoutAddresses)
	}
}

var (
	// afterV2 matches the later instructions that the disassembler knows, other than those with a VEX prefix.
	afterV2 = regexp.MustCompile(`^(lzcnt|tzcnt|movbe|aes|pclmul|rdrand|rdseed|rdtscp|adcx|adox|sha[12]|prefetchw|x(save|rstor|getbv|begin|end|abort|test))`)
	// Only guarded code may use these, and its images say that they need them.
	segmentBase = regexp.MustCompile(`^(rd|wr)[fg]sbase|[fg]s:`)
	vexPrefix   = regexp.MustCompile(`^(65|67)*(c4|c5|62)`)
)

// lateInstructions returns the instructions of a module, and of its stubs and adapters, that x86-64-v2 may not be able to run.
func lateInstructions(t *testing.T, module []byte, options compiler.Options) (faults []string) {
	options.Arch = arch.AMD64
	result, err := compiler.Compile(budget.New(t.Context(), 0), must(wasm.Decode(module)), options)
	check(t, err)
	code := result.Program.Code[:result.Program.ConstantsStart]
	for at := 0; at < len(code); {
		in := disasm.Decode(code[at:], uint32(at))
		if fault := faultOnV2(in, code[at:at+in.Length], options.Explicit); fault != "" {
			faults = append(faults, fmt.Sprintf("%q at %#x %s", in.Text, at, fault))
		}
		at += in.Length
	}
	return faults
}

func faultOnV2(in abi.Instruction, code []byte, explicit bool) string {
	const vectorSize = 16
	switch {
	case strings.HasPrefix(in.Text, "."):
		return "is no instruction"
	case vexPrefix.MatchString(fmt.Sprintf("%x", code)), afterV2.MatchString(in.Text):
		return "is later than x86-64-v2"
	case explicit && segmentBase.MatchString(in.Text):
		return "uses a segment in explicit code"
	case strings.Contains(in.Text, "xmmword ptr") && !strings.HasPrefix(in.Text, "movups") && (!in.HasTarget || in.Target%vectorSize != 0):
		return "needs an aligned operand"
	}
	return ""
}

func TestV2HasNoLaterInstruction(t *testing.T) {
	modules := map[string][]byte{"every operation": everyOperation()}
	for _, source := range append(must(filepath.Glob("testdata/*/*.wat")), must(filepath.Glob("../../bench/gc/*.wat"))...) {
		modules[source] = must(wat.Assemble(string(must(os.ReadFile(source)))))
	}
	for name, module := range modules {
		for _, options := range []compiler.Options{
			{},
			{Options: plan.Options{Explicit: true, Fuel: true, CanonicalNaNs: true}},
			{Options: plan.Options{Explicit: true, Small: true}, InFrames: true},
			{Record: &instrument.RecordOptions{FuncIdx: true, IP: true, Values: true, Locals: true}},
		} {
			options.CPU = x86.V2
			if faults := lateInstructions(t, module, options); faults != nil {
				t.Errorf("%s with %+v: %s, and %d more", name, options, faults[0], len(faults)-1)
			}
		}
	}
}

func TestV2HasNoLaterInstructionInRealPrograms(t *testing.T) {
	for _, name := range []string{"zstd.wasm", "eigen.wasm", "dukthrow.wasm"} {
		options := compiler.Options{CPU: x86.V2, Options: plan.Options{Explicit: name != "zstd.wasm", Small: name == "dukthrow.wasm"}}
		if name == "zstd.wasm" {
			options.Record = &instrument.RecordOptions{PerCall: true, FuncIdx: true, CallCounts: true}
		}
		if faults := lateInstructions(t, must(os.ReadFile(filepath.Join(testenv.Corpus(t), name))), options); faults != nil {
			t.Errorf("%s: %s, and %d more", name, faults[0], len(faults)-1)
		}
	}
}

func TestV3HasLaterInstructions(t *testing.T) {
	found := strings.Join(lateInstructions(t, everyOperation(), compiler.Options{CPU: x86.V3}), "\n")
	for _, name := range []string{"lzcnt", "tzcnt", "shlx", "vaddsd", "vpbroadcastb", "vzeroupper"} {
		if !regexp.MustCompile(`"` + name + `\b.* is later`).MatchString(found) {
			t.Errorf("%s was not found", name)
		}
	}
}

// instructionOf returns an operation's name, and any immediates that it needs.
func instructionOf(op wasm.Opcode) string {
	switch {
	case op.HasLane():
		return op.String() + " 1"
	case op == wasm.OpI8x16Shuffle:
		return op.String() + " 0 17 2 19 31 5 6 7 8 9 10 11 1 13 14 15"
	}
	return op.String()
}

// everyOperation has each operation of a fixed signature three times: with its last operand in a register, in memory, and constant.
func everyOperation() []byte {
	var text strings.Builder
	text.WriteString(`(module (memory 1) (func (export "bulk") (param i32 i32 i32)
		(memory.copy (local.get 0) (local.get 1) (local.get 2)) (memory.fill (local.get 0) (local.get 1) (local.get 2)))`)
	for op := range wasm.NumOpcodes {
		params, result, ok := op.Signature()
		if !op.IsAssigned() || !ok || len(params) == 0 {
			continue
		}
		signature, operands, instruction := "", "", instructionOf(op)
		for i, param := range params {
			signature += fmt.Sprintf("(param %v)", param)
			if i > 0 {
				operands += fmt.Sprintf("(local.get %d)", i-1)
			}
		}
		if signature += "(param $p i32)"; result.Kind != 0 {
			signature += fmt.Sprintf("(result %v)", result)
		}
		last := params[len(params)-1].String()
		constant := fmt.Sprintf("(%s.const 5)", last)
		if last == "v128" {
			constant = "(v128.const i32x4 1 2 3 4)"
		}
		for i, operand := range []string{fmt.Sprintf("(local.get %d)", len(params)-1), "(" + last + ".load (local.get $p))", constant} {
			fmt.Fprintf(&text, "\n(func (export \"%v %d\") %s %s %s (%s))", op, i, signature, operands, operand, instruction)
		}
	}
	return must(wat.Assemble(text.String() + ")"))
}
