//go:build cgo

package differential

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/pithwasm/pith"
)

// check runs p once in each build, and returns the reference with which all of them agree and how
// the calls ended.
func check(ctx context.Context, p program, builds []build) (reference string, endings []outcome, err error) {
	ours := make([][]effect, len(builds))
	for i, b := range builds {
		if ours[i], err = b.run(ctx, p); err != nil {
			return "", nil, fmt.Errorf("build %s: %w", b, err)
		}
	}
	return p.confirm(builds, ours)
}

// confirm is the part of check that asks Wasmtime.
func (p program) confirm(builds []build, ours [][]effect) (reference string, endings []outcome, err error) {
	for _, r := range references {
		theirs, failure := p.run(r.start)
		if failure != nil {
			err = verdict(err, fmt.Errorf("in Wasmtime: %w", failure))
			continue
		}
		err = nil
		for i := 0; i < len(builds) && err == nil; i++ {
			if err = p.compare(ours[i], theirs); err != nil {
				err = fmt.Errorf("build %s: %w", builds[i], err)
			}
		}
		if err == nil {
			return r.name, convert(ours[0], func(e effect) outcome { return e.Call.Outcome }), nil
		}
	}
	return "", nil, err
}

func (p program) compare(got, want []effect) error {
	for i, c := range p.Calls {
		if err := got[i].Call.compare(p.loadFirst(got[i].Call, p.nullFirst(got[i].Call, p.alignmentFirst(got[i].Call, want[i].Call)))); err != nil {
			return fmt.Errorf("call %d, of %q with %v: %w", i, c.Name, c.Args, err)
		}
		if err := got[i].Globals.compare(want[i].Globals); err != nil {
			return fmt.Errorf("the globals after call %d, of %q with %v: %w", i, c.Name, c.Args, err)
		}
	}
	return nil
}

// nullFirst returns want, but allows for an array.copy that has two reasons to trap. The specification
// looks for a null source before it checks the target's bounds, and Wasmtime does so after.
func (p program) nullFirst(got, want observation) observation {
	const arrayCopy = "\xfb\x11"
	if got.Outcome.Trap == pith.TrapNullReference && want.Outcome.Trap == pith.TrapArrayBounds &&
		bytes.HasPrefix(p.binary[want.Outcome.Frames[0].Offset:], []byte(arrayCopy)) {
		want.Outcome.Trap = got.Outcome.Trap
	}
	return want
}

// alignmentFirst returns want, but allows for a wait or a notify that has two reasons to trap. If its address and its offset
// add up to more than 32 bits, Wasmtime names the bounds before it looks at the alignment.
func (p program) alignmentFirst(got, want observation) observation {
	const atomicPrefix, lastWait = 0xfe, 0x02
	if got.Outcome.Trap == pith.TrapUnaligned && want.Outcome.Trap == pith.TrapMemoryBounds {
		if op := p.binary[want.Outcome.Frames[0].Offset:]; op[0] == atomicPrefix && op[1] <= lastWait {
			want.Outcome.Trap = got.Outcome.Trap
		}
	}
	return want
}

// loadFirst returns want, but allows for a plain load that Cranelift has merged into a later instruction, which it then blames.
// That is only for a program that the interpreter cannot run.
func (p program) loadFirst(got, want observation) observation {
	if !p.atomics || got.Outcome.Trap != pith.TrapMemoryBounds || want.Outcome.Trap != pith.TrapMemoryBounds || len(got.Outcome.Frames) == 0 {
		return want
	}
	const firstLoad, lastLoad, vectorPrefix = 0x28, 0x35, 0xfd
	ours, theirs := got.Outcome.Frames[0], want.Outcome.Frames[0]
	if op := p.binary[ours.Offset]; (firstLoad <= op && op <= lastLoad || op == vectorPrefix) && ours.Offset < theirs.Offset {
		want.Outcome.Frames = slices.Clone(want.Outcome.Frames)
		want.Outcome.Frames[0].Offset = ours.Offset
	}
	return want
}

func (o observation) compare(want observation) error {
	switch {
	case !o.Outcome.equal(want.Outcome):
		return fmt.Errorf("got %v, want %v", o.Outcome, want.Outcome)
	case o.MemorySize != want.MemorySize:
		return fmt.Errorf("memory has %d bytes, want %d", o.MemorySize, want.MemorySize)
	case slices.Equal(o.Changes, want.Changes):
		return nil
	}
	got, wanted := o.Changes, want.Changes
	for len(got) > 0 && len(wanted) > 0 && got[0] == wanted[0] {
		got, wanted = got[1:], wanted[1:]
	}
	return fmt.Errorf("memory has the change %x, want %x", got[:min(len(got), 1)], wanted[:min(len(wanted), 1)])
}

func (g *generator) argument(t valType) number {
	switch t {
	case i32:
		return number{t, uint64(uint32(pick(g, g.integerBits(), g.Int64N(8))))}
	case i64:
		return number{t, uint64(g.integerBits())}
	}
	return floatNumber(t, g.floatValue())
}

// calls calls each export in turn, with random arguments.
func (g *generator) calls(exports []export, rounds int) (calls []call) {
	for range rounds {
		for _, e := range exports {
			calls = append(calls, call{Name: e.name, Args: convert(e.Params, g.argument)})
		}
	}
	return calls
}

// scribble puts awkward numbers where pointers point, and at the end of the first page. Each call
// gets other stretches of one list of them.
func (g *generator) scribble(calls []call) {
	const low, high = pointerLimit + 256, 64
	var awkward []byte
	for len(awkward) < 2*low {
		bits := uint64(g.integerBits())
		if g.oneIn(4) {
			bits = pick(g, math.Float64bits(g.floatValue()), uint64(math.Float32bits(float32(g.floatValue()))))
		}
		awkward = binary.LittleEndian.AppendUint64(awkward, bits)
	}
	stretch := func(n int) []byte { return awkward[8*g.IntN(low/8):][:n] }
	for i := range calls {
		calls[i].Patches = []patch{{0, stretch(low)}, {pith.PageSize - high, stretch(high)}}
	}
}
