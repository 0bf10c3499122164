package differential

import (
	"bytes"
	"fmt"
	"runtime/debug"
	"time"
)

// hang is far longer than any program runs if it is compiled correctly.
const hang, emulatedHang = 20 * time.Second, 2 * time.Minute

// program is a module, and what to do with it. It exports its memory, and it or its support exports
// a function "globals" that shows what other state it has, unless it is stateless. Here and in what it
// leads to, the exported fields are those that cross to an emulator and back.
type program struct {
	binary []byte
	text   string // if it has any
	// showsNaNs is set if it lets the bits of computed NaNs be seen, and so needs them canonical.
	showsNaNs bool
	// It imports either hosts, as "host" "0" and so on, or the exports of the module support.
	Hosts   []signature
	support []byte
	// Collects is set if it is there to test the collector, which its hosts then run.
	Collects  bool
	Stateless bool
	// movable is set if its memories stay small enough to be copied whenever they grow.
	movable bool
	// bytePages is set if one has pages of one byte, which takes explicit code, and atomics if it uses that proposal.
	bytePages, atomics bool
	Metering           metering
	Calls              []call
}

// A call is made after its patches have been written to memory.
type call struct {
	Name    string
	Args    []number
	Patches []patch
	Fuel    uint64
}

// A patch with a negative At counts from the end. An empty memory gets none.
type patch struct {
	At    int
	Bytes []byte
}

// effect is what a call did, and then what "globals" did.
type effect struct{ Call, Globals observation }

type observation struct {
	Outcome    outcome
	MemorySize int
	Changes    []change
	FuelUsed   uint64
}

// A change is a line of memory that differs from what it was before a call.
type change struct {
	At    int
	Bytes string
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
	w, effects := watched{instance: inst}, make([]effect, len(p.Calls))
	for i, c := range p.Calls {
		if effects[i].Call, err = w.observe(c); err == nil && !p.Stateless {
			effects[i].Globals, err = w.observe(call{Name: "globals"})
		}
		if err != nil {
			return nil, fmt.Errorf("calling %q with %v: %w", c.Name, c.Args, err)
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
	w.withMemory(func(memory []byte) {
		w.grow(len(memory))
		for _, p := range c.Patches {
			if size := len(memory); size > 0 {
				at := (size + p.At) % size
				copy(memory[at:], p.Bytes)
				copy(w.before[at:], p.Bytes)
			}
		}
	})
	if o.Outcome, o.FuelUsed, err = callWithFuel(w.instance, c); err != nil {
		return o, err
	}
	w.withMemory(func(memory []byte) { o.MemorySize, o.Changes = len(memory), w.catchUp(memory) })
	return o, nil
}

// catchUp makes the copy equal to memory, and returns what that took.
func (w *watched) catchUp(memory []byte) (changes []change) {
	w.grow(len(memory))
	const chunk = 1024
	for start := 0; start < len(memory); start += chunk {
		end := min(start+chunk, len(memory))
		if bytes.Equal(memory[start:end], w.before[start:end]) {
			continue
		}
		for at := start; at < end; at += lineSize {
			if line := memory[at:min(at+lineSize, end)]; !bytes.HasPrefix(w.before[at:], line) {
				changes = append(changes, change{at, string(line)})
			}
		}
		copy(w.before[start:], memory[start:end])
	}
	return changes
}
