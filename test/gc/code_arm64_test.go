package gc

import (
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/compiler/target/arm64/disasm"
)

const directCall = aarch64.InstructionSize

// Only a check jumps if one number is higher than another.
func checksForRoom(code []byte) (n int) {
	for in := range slices.Chunk(code, aarch64.InstructionSize) {
		if strings.HasPrefix(disasm.Decode(in, 0).Text, "b.hi ") {
			n++
		}
	}
	return n
}
