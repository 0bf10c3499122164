package pgo

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// A file is the magic, a version, a list of the module's functions less its imports, and the SHA-256 of all that.
// A function is its Shape in 8 bytes, a list of counters, and a list of callees: the site, the callee's place in
// the list of functions, and the count. Numbers are LEB128, and lists begin with their length.
const (
	magic   = "\x00pith-pgo"
	version = 1
	// maxCount lets any number of files be summed.
	maxCount = math.MaxUint64 >> 8
)

// A File is the counts of some runs of one module.
type File struct {
	// Name is for messages.
	Name  string
	sum   [sha256.Size]byte
	funcs []recorded
}

// recorded is a function in a file, whose Callees give places in that.
type recorded struct {
	shape Shape
	Counts
}

func encode(funcs []recorded) []byte {
	count := func(b []byte, n uint64) []byte { return wire.Append(b, min(n, maxCount)) }
	b := wire.AppendList(append([]byte(magic), version), funcs, func(b []byte, f recorded) []byte {
		b = wire.AppendList(binary.LittleEndian.AppendUint64(b, uint64(f.shape)), f.Counters, count)
		return wire.AppendList(b, f.Callees, func(b []byte, c Callee) []byte { return count(wire.Append(wire.Append(b, c.Site), c.Func), c.Count) })
	})
	sum := sha256.Sum256(b)
	return append(b, sum[:]...)
}

// Decode reads a file.
func Decode(name string, contents []byte) (*File, error) {
	f, err := decode(contents)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f.Name = name
	return f, nil
}

var errDamaged = errors.New("the profile is damaged or cut short: record it again")

func decode(contents []byte) (*File, error) {
	body, ok := bytes.CutPrefix(contents, []byte(magic))
	switch {
	case !ok:
		return nil, errors.New("this is no profile for a build: make one with pith run --pgo-out")
	case len(body) <= sha256.Size:
		return nil, errDamaged
	}
	end := len(contents) - sha256.Size
	f := &File{sum: sha256.Sum256(contents[:end])}
	switch {
	case !bytes.Equal(f.sum[:], contents[end:]):
		return nil, errDamaged
	case body[0] != version:
		return nil, fmt.Errorf("the profile has format %d, and this Pith reads format %d: upgrade Pith, or record it again", body[0], version)
	}
	r := wire.NewReader(contents[len(magic)+1 : end])
	count := func() uint64 { return r.Below(maxCount + 1) }
	var highest uint32
	f.funcs = wire.ReadList(&r, func() (f recorded) {
		var shape [8]byte
		copy(shape[:], r.Take(uint64(len(shape))))
		f.shape, f.Counters = Shape(binary.LittleEndian.Uint64(shape[:])), wire.ReadList(&r, count)
		f.Callees = wire.ReadList(&r, func() Callee { return Callee{r.Uint32(), wasm.FuncIndex(r.Uint32()), count()} })
		for _, c := range f.Callees {
			highest = max(highest, uint32(c.Func))
		}
		return f
	})
	if r.Failed() || r.More() || highest != 0 && int64(highest) >= int64(len(f.funcs)) {
		return nil, errDamaged
	}
	return f, nil
}
