//go:build cgo

package differential

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"time"

	"github.com/pithwasm/pith"
)

// hang is far longer than any program runs if it is compiled correctly.
const hang = 20 * time.Second

// program is a module, and what to do with it. It exports its memory, and it or its support exports
// a function "globals" that shows what other state it has, unless it is stateless.
type program struct {
	binary []byte
	text   string // if it has any
	// It imports either hosts, as "host" "0" and so on, or the exports of the module support.
	hosts   []signature
	support []byte
	// collects is set if it is there to test the collector, which its hosts then run.
	collects  bool
	stateless bool
	calls     []call
}

// A call is made after its patches have been written to memory.
type call struct {
	name    string
	args    []number
	patches []patch
}

type patch struct {
	at    int
	bytes []byte
}

// check runs p once in each build, and returns the reference with which all of them agree and how
// the calls ended.
func check(ctx context.Context, p program, builds []build) (reference string, endings []outcome, err error) {
	ctx, cancel := context.WithTimeout(ctx, hang)
	defer cancel()
	ours := make([][]effect, len(builds))
	for i, b := range builds {
		if ours[i], err = p.run(func(p program) (instance, error) { return b.start(ctx, p) }); err != nil {
			return "", nil, fmt.Errorf("build %s: %w", b.name, err)
		}
	}
	for _, r := range references {
		var theirs []effect
		if theirs, err = p.run(r.start); err != nil {
			err = fmt.Errorf("in Wasmtime: %w", err)
			continue
		}
		for i := 0; i < len(builds) && err == nil; i++ {
			if err = p.compare(ours[i], theirs); err != nil {
				err = fmt.Errorf("build %s: %w", builds[i].name, err)
			}
		}
		if err == nil {
			return r.name, convert(ours[0], func(e effect) outcome { return e.call.outcome }), nil
		}
	}
	return "", nil, err
}

// effect is what a call did, and then what "globals" did.
type effect struct{ call, globals observation }

type observation struct {
	outcome
	memorySize int
	changes    []change
}

// A change is a line of memory that differs from what it was before a call.
type change struct {
	at    int
	bytes [lineSize]byte
}

const lineSize = 16

func (p program) run(start func(program) (instance, error)) (_ []effect, err error) {
	// Wrong code can hand the runtime a wild reference, and the seed must still be reported.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("panic: %v\n%s", problem, debug.Stack())
		}
	}()
	inst, err := start(p)
	if err != nil {
		return nil, err
	}
	defer inst.close()
	w, effects := watched{instance: inst}, make([]effect, len(p.calls))
	for i, c := range p.calls {
		if effects[i].call, err = w.observe(c); err == nil && !p.stateless {
			effects[i].globals, err = w.observe(call{name: "globals"})
		}
		if err != nil {
			return nil, fmt.Errorf("calling %q with %v: %w", c.name, c.args, err)
		}
	}
	return effects, nil
}

// watched is an instance with a copy of its memory, which starts as zeros.
type watched struct {
	instance
	before []byte
}

func (w *watched) grow(size int) { w.before = append(w.before, make([]byte, size-len(w.before))...) }

func (w *watched) observe(c call) (o observation, err error) {
	for _, p := range c.patches {
		w.grow(len(w.memory()))
		copy(w.memory()[p.at:], p.bytes)
		copy(w.before[p.at:], p.bytes)
	}
	if o.outcome, err = w.call(c.name, c.args); err != nil {
		return o, err
	}
	memory := w.memory()
	w.grow(len(memory))
	o.memorySize = len(memory)
	const chunk = 1024
	for start := 0; start < len(memory); start += chunk {
		if bytes.Equal(memory[start:start+chunk], w.before[start:start+chunk]) {
			continue
		}
		for at := start; at < start+chunk; at += lineSize {
			if line := [lineSize]byte(memory[at:]); line != [lineSize]byte(w.before[at:]) {
				o.changes = append(o.changes, change{at, line})
			}
		}
		copy(w.before[start:], memory[start:start+chunk])
	}
	return o, nil
}

func (p program) compare(got, want []effect) error {
	for i, c := range p.calls {
		if err := got[i].call.compare(p.nullFirst(got[i].call, want[i].call)); err != nil {
			return fmt.Errorf("call %d, of %q with %v: %w", i, c.name, c.args, err)
		}
		if err := got[i].globals.compare(want[i].globals); err != nil {
			return fmt.Errorf("the globals after call %d, of %q with %v: %w", i, c.name, c.args, err)
		}
	}
	return nil
}

// nullFirst returns want, but allows for an array.copy that has two reasons to trap. The specification
// looks for a null source before it checks the target's bounds, and Wasmtime does so after.
func (p program) nullFirst(got, want observation) observation {
	const arrayCopy = "\xfb\x11"
	if got.trap == pith.TrapNullReference && want.trap == pith.TrapArrayBounds &&
		bytes.HasPrefix(p.binary[want.frames[0].offset:], []byte(arrayCopy)) {
		want.trap = got.trap
	}
	return want
}

func (o observation) compare(want observation) error {
	switch {
	case !o.equal(want.outcome):
		return fmt.Errorf("got %v, want %v", o.outcome, want.outcome)
	case o.memorySize != want.memorySize:
		return fmt.Errorf("memory has %d bytes, want %d", o.memorySize, want.memorySize)
	case slices.Equal(o.changes, want.changes):
		return nil
	}
	got, wanted := o.changes, want.changes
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
			calls = append(calls, call{name: e.name, args: convert(e.params, g.argument)})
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
		calls[i].patches = []patch{{0, stretch(low)}, {pith.PageSize - high, stretch(high)}}
	}
}
