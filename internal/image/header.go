package image

import (
	"encoding/hex"
	"fmt"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/wire"
)

// BuildID identifies one build. Its first CodeIDSize bytes depend on the compiler, the target, the
// options and the module's non-custom sections, and the others on the module's source information.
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
	Target  arch.Target
	// Version is that of the Pith that built it.
	Version string
	// Options are the other build options that differ from the defaults, as flags.
	Options string
	// WasmFeatures names the proposals that the module uses.
	WasmFeatures []string
	// The contents of the module's code section were WasmCodeSize bytes at WasmCodeStart.
	WasmCodeStart, WasmCodeSize uint32
	// Modules says what that was joined from, for a component.
	Modules CoreModules
}

// Record encodes all but the BuildID, which has a note of its own. Later versions may add fields at the end.
func (h *Header) Record() []byte {
	b := wire.AppendBytes(wire.AppendBytes(nil, h.Version), h.Options)
	b = wire.AppendList(b, h.WasmFeatures, wire.AppendBytes)
	b = wire.Append(wire.Append(b, h.WasmCodeStart), h.WasmCodeSize)
	b = wire.AppendBytes(b, h.Target.String())
	var modules []byte
	for _, m := range h.Modules {
		modules = appendCoreModule(modules, m)
	}
	if modules == nil {
		return b
	}
	return wire.AppendBytes(b, modules)
}

// ReadHeader decodes what Record wrote, in the file that has that preamble.
func ReadHeader(pre *container.Preamble, record []byte) (Header, error) {
	r := wire.NewReader(record)
	h := Header{
		BuildID: pre.BuildID, Version: r.Text(), Options: r.Text(), WasmFeatures: wire.ReadList(&r, r.Text),
		WasmCodeStart: r.Uint32(), WasmCodeSize: r.Uint32(),
	}
	name := arch.LinuxAMD64.String() // Pith 0.1 had no other target, and wrote none.
	if r.More() {
		name = r.Text()
	}
	var modules wire.Reader
	if r.More() {
		modules = wire.NewReader(r.Bytes())
		h.Modules = readCoreModules(&modules)
	}
	if r.Failed() || modules.Failed() {
		return Header{}, pre.Kind.Damaged("its header is malformed")
	}
	var err error
	if h.Target, err = arch.ParseTarget(name); err != nil {
		return Header{}, container.Unsupported("the %v is for %q, which this Pith does not support: it was built by Pith %q; upgrade Pith, or build it again with this one",
			pre.Kind, name, h.Version)
	}
	if h.Target.Processor().Machine != pre.Machine {
		return Header{}, pre.Kind.Damaged("it is for %v, but has ELF machine %d", h.Target, pre.Machine)
	}
	return h, nil
}
