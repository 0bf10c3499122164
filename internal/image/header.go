package image

import (
	"encoding/hex"
	"fmt"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/wire"
)

// BuildID identifies one build. Its first CodeIDSize bytes depend on the compiler, the options and
// the module's non-custom sections, and the others on the module's source information.
type BuildID [container.BuildIDSize]byte

// CodeIDSize is the length of a BuildID's first part.
const CodeIDSize = 12

// ParseBuildID reads what String wrote.
func ParseBuildID(s string) (BuildID, error) {
	b, err := hex.DecodeString(s)
	if err != nil || len(b) != container.BuildIDSize {
		return BuildID{}, fmt.Errorf("%q is not a build ID, which has %d hexadecimal digits", s, 2*container.BuildIDSize)
	}
	return BuildID(b), nil
}

// String returns the ID in hexadecimal.
func (id BuildID) String() string {
	return hex.EncodeToString(id[:])
}

// SameCode reports whether two builds have the same machine code and frame table, as those of a
// module and its stripped twin do.
func (id BuildID) SameCode(other BuildID) bool {
	return [CodeIDSize]byte(id[:]) == [CodeIDSize]byte(other[:])
}

// Header says where an image came from. Its debug file has the same one.
type Header struct {
	BuildID BuildID
	// Arch is the processor that the code is for.
	Arch arch.ID
	// Version is that of the Pith that built it.
	Version string
	// Options are the build options that differ from the defaults, as flags.
	Options string
	// WasmFeatures names the proposals that the module uses.
	WasmFeatures []string
	// The contents of the module's code section were WasmCodeSize bytes at WasmCodeStart.
	WasmCodeStart, WasmCodeSize uint32
}

// Record encodes all but the BuildID, which has a note of its own, and the Arch, which is in the ELF header.
// Later versions may add fields at the end.
func (h *Header) Record() []byte {
	b := wire.AppendBytes(wire.AppendBytes(nil, h.Version), h.Options)
	b = wire.AppendList(b, h.WasmFeatures, wire.AppendBytes)
	return wire.Append(wire.Append(b, h.WasmCodeStart), h.WasmCodeSize)
}

// ReadHeader decodes what Record wrote, and reports whether it is well formed.
func ReadHeader(id BuildID, record []byte) (Header, bool) {
	r := wire.NewReader(record)
	h := Header{
		BuildID: id, Version: r.Text(), Options: r.Text(), WasmFeatures: wire.ReadList(&r, r.Text),
		WasmCodeStart: r.Uint32(), WasmCodeSize: r.Uint32(),
	}
	return h, !r.Failed()
}
