package sys

import (
	"sync"

	"golang.org/x/sys/cpu"

	"github.com/pithwasm/pith/internal/abi/x86"
)

// cpuidECX returns the register ecx of a CPUID leaf. Package cpu leaves out three parts of
// x86-64-v3, and a processor without one of them, LZCNT, would give wrong results, not a fault.
func cpuidECX(leaf uint32) uint32

var (
	hasF16C, hasMOVBE, hasLZCNT bool
	askedProcessor              sync.Once
)

func askProcessor() {
	const movbe, f16c, lzcnt = 1 << 22, 1 << 29, 1 << 5
	basic, extended := cpuidECX(1), cpuidECX(0x80000001)
	hasF16C, hasMOVBE, hasLZCNT = basic&f16c != 0, basic&movbe != 0, extended&lzcnt != 0
}

// processorParts has what each level adds.
var processorParts = []struct {
	of, name string
	present  *bool
}{
	{x86.V2, "SSE3", &cpu.X86.HasSSE3},
	{x86.V2, "SSSE3", &cpu.X86.HasSSSE3},
	{x86.V2, "SSE4.1", &cpu.X86.HasSSE41},
	{x86.V2, "SSE4.2", &cpu.X86.HasSSE42},
	{x86.V2, "POPCNT", &cpu.X86.HasPOPCNT},
	{x86.V3, "AVX", &cpu.X86.HasAVX},
	{x86.V3, "AVX2", &cpu.X86.HasAVX2},
	{x86.V3, "BMI1", &cpu.X86.HasBMI1},
	{x86.V3, "BMI2", &cpu.X86.HasBMI2},
	{x86.V3, "FMA", &cpu.X86.HasFMA},
	{x86.V3, "F16C", &hasF16C},
	{x86.V3, "MOVBE", &hasMOVBE},
	{x86.V3, "LZCNT", &hasLZCNT},
}

func lacks(cpu string) (names []string) {
	askedProcessor.Do(askProcessor)
	for i := range processorParts {
		if part := &processorParts[i]; !*part.present && (cpu == part.of || cpu == x86.V3) {
			names = append(names, part.name)
		}
	}
	return names
}
