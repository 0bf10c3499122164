package foreign

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pithwasm/pith/internal/debuginfo/source"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/trace"
)

// evidence is what a trace says in favour of a module that it fits. A higher bit outweighs all below.
type evidence uint8

const (
	sameFileName evidence = 1 << iota
	sameIndexes
	sameFuncNames
	sameModuleName
	sameHash
)

// candidate is a module that a trace fits.
type candidate struct {
	*Decoder
	places   []place
	evidence evidence
}

// Decode returns the source frames of each of the frames that a trace has of one module. Those of a
// frame about which no more is known than the engine said are nil.
//
// Of the modules that the frames fit, of which there must be at least one, it takes that for which
// they give the most evidence. It is an error if that leaves two that disagree.
func Decode(modules []*Decoder, frames []Frame) ([][]trace.Frame, error) {
	var candidates []candidate
	var reasons []string
	for _, d := range modules {
		c := candidate{Decoder: d}
		var err error
		if c.places, err = d.fit(frames); err == nil {
			c.evidence, err = d.weigh(frames, c.places)
		}
		if err != nil {
			reasons = append(reasons, fmt.Sprintf("%s does not match: %v", d.path, err))
			continue
		}
		candidates = append(candidates, c)
	}
	if candidates == nil {
		return nil, errors.New(strings.Join(reasons, "; "))
	}
	candidates = withoutPoorerTwins(candidates)
	best := slices.MaxFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.evidence, b.evidence) })
	result := best.describe(frames, best.places)
	for _, c := range candidates {
		if c.Decoder != best.Decoder && c.evidence == best.evidence && !slices.EqualFunc(result, c.describe(frames, c.places), slices.Equal) {
			return nil, fmt.Errorf("they fit both %s and %s, and do not say which ran: give only that one", best.path, c.path)
		}
	}
	return result, nil
}

// withoutPoorerTwins drops each module that is a stripped form of another, which gets its evidence.
func withoutPoorerTwins(all []candidate) (kept []candidate) {
	stripped := func(a, from candidate) bool {
		return a.Decoder != from.Decoder && a.identity().code == from.identity().code && a.info.Detail() < from.info.Detail()
	}
	for _, c := range all {
		if slices.ContainsFunc(all, func(richer candidate) bool { return stripped(c, richer) }) {
			continue
		}
		for _, poorer := range all {
			if stripped(poorer, c) {
				c.evidence |= poorer.evidence
			}
		}
		kept = append(kept, c)
	}
	return kept
}

// weigh returns the evidence for the module, or an error if the frames name another. Only the
// standard has an engine print names as the name section gives them.
func (d *Decoder) weigh(frames []Frame, places []place) (evidence, error) {
	var e evidence
	first, own, file := &frames[0], d.module.Names().Module, filepath.Base(d.path)
	if first.moduleName == file || fileInURL(first.Module) == file {
		e |= sameFileName
	}
	if first.moduleName != "" && first.moduleName == own {
		e |= sameModuleName
	} else if first.moduleName != "" && own != "" && first.moduleName != file && first.dialect.isStandard() {
		return 0, fmt.Errorf("it calls itself %q, and the trace is of %q", own, first.moduleName)
	}
	if m := v8URL().FindStringSubmatch(first.Module); m != nil {
		hash, _ := strconv.ParseUint(m[2], 16, 32) // it has eight digits
		if slices.Contains(d.identity().v8Hashes, uint32(hash)) {
			e |= sameHash
		}
	}
	if !first.HasFunc || first.Func == uint32(places[0].f) {
		e |= sameIndexes
	}

	var otherName error
	for i, p := range places {
		logged, name := withoutModuleName(frames[i].Name, own), d.module.Names().Funcs.Name(uint32(p.f))
		if name == "" && logged != "" && p.known && d.info.HasName(p.f) {
			name = d.info.Function(p.f).Name
		}
		switch {
		case logged == "" || name == "" || !p.known || p.madeUp:
		case sameName(logged, name):
			if logged != frames[i].Name {
				e |= sameModuleName
			}
			return e | sameFuncNames, nil
		case otherName == nil && first.dialect.isStandard():
			otherName = fmt.Errorf("its function %d is %q, not %q", p.f, name, logged)
		}
	}
	return e, otherName
}

// sameName allows for demangling, for a prefix such as a module's name, and for a lost return type.
func sameName(logged, name string) bool {
	if logged == name {
		return true
	}
	logged, name = source.Readable(strings.TrimPrefix(logged, "$")), source.Readable(strings.TrimPrefix(name, "$"))
	return logged == name || strings.HasSuffix(logged, "."+name) || strings.HasSuffix(name, " "+logged)
}

func fileInURL(module string) string {
	if u, err := url.Parse(module); err == nil {
		return path.Base(u.Path)
	}
	return ""
}

// identity is what tells a module from others.
type identity struct {
	// code hashes all but the custom sections.
	code [sha256.Size]byte
	// v8Hashes are those of the file, and of the file once it is stripped.
	v8Hashes []uint32
}

func identify(binary []byte) identity {
	stripped, _ := wasm.StripCustom(binary) // it has been decoded
	return identity{sha256.Sum256(stripped), []uint32{v8Hash(binary), v8Hash(stripped)}}
}

// v8Hash returns the hash that V8 puts in a URL, which is that of a string. For a long one, that is
// its length. For a short one, it is Jenkins's one-at-a-time, but newer versions use another.
func v8Hash(binary []byte) uint32 {
	const maxHashedLength, kindBits, kindHash = 16383, 2, 2
	h := uint32(len(binary))
	if len(binary) <= maxHashedLength {
		h = 0
		for _, c := range binary {
			h += uint32(c)
			h += h << 10
			h ^= h >> 6
		}
		h += h << 3
		h ^= h >> 11
		h += h << 15
	}
	return h<<kindBits | kindHash
}
