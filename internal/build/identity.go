package build

import (
	"crypto/sha256"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// Version is Pith's version.
const Version = "0.2.0"

type digest = [sha256.Size]byte

// hash digests a list of byte strings, so that no two lists give the same input.
func hash(parts ...[]byte) digest {
	h := sha256.New()
	for _, part := range parts {
		h.Write(wire.AppendCount(nil, len(part)))
		h.Write(part)
	}
	return digest(h.Sum(nil))
}

// inputDigest hashes all that the code may depend on. Of the custom sections, that is only the branch hints.
func inputDigest(m *wasm.Module, target arch.Target, opts Options, hinted bool) digest {
	parts := [][]byte{[]byte(Version), []byte(target.String()), []byte(opts.String())}
	for _, s := range m.Sections {
		if s.ID != wasm.SectionCustom || hinted && s.Name == wasm.BranchHintSection {
			parts = append(parts, []byte{byte(s.ID)}, s.Contents)
		}
	}
	return hash(parts...)
}

// buildID takes the machine code as the compiler's identity. That tells apart exactly those
// development builds of one version that differ for this module, and it does not depend on how or
// into which program the compiler was linked.
func buildID(input digest, code []byte, sources digest) image.BuildID {
	var id image.BuildID
	first := hash(input[:], code)
	copy(id[:image.CodeIDSize], first[:])
	copy(id[image.CodeIDSize:], sources[:])
	return id
}
