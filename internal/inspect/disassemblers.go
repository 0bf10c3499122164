package inspect

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/arch"
	amd64 "github.com/pithwasm/pith/internal/compiler/target/amd64/disasm"
	arm64 "github.com/pithwasm/pith/internal/compiler/target/arm64/disasm"
)

// disassemblers decode the instruction at the start of code, which is at the given address.
var disassemblers = [arch.Count]func(code []byte, address uint32) abi.Instruction{
	arch.AMD64: amd64.Decode,
	arch.ARM64: arm64.Decode,
}

// encodingWidths are columns for the bytes of nearly any instruction, in hexadecimal.
var encodingWidths = [arch.Count]int{arch.AMD64: 20, arch.ARM64: 8}
