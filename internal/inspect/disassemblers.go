package inspect

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/compiler/target/amd64/disasm"
)

// disassemblers decode the instruction at the start of code, which is at the given address.
var disassemblers = [arch.Count]func(code []byte, address uint32) abi.Instruction{
	arch.AMD64: disasm.Decode,
}
