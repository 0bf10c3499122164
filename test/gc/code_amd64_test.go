package gc

import (
	"bytes"
	"encoding/binary"

	"github.com/pithwasm/pith/internal/abi"
)

const directCall = 5

// Only a check has the limit's offset as a displacement.
func checksForRoom(code []byte) int {
	return bytes.Count(code, binary.LittleEndian.AppendUint32(nil, abi.HeapLimit))
}
