package wasi

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/wasi/internal/host"
)

// The names of wasi-threads.
const (
	threadsModule = "wasi"
	spawnName     = "thread-spawn"
	threadEntry   = "wasi_thread_start"
)

// threads is what a System needs for a guest that has them.
type threads struct {
	most int
	// spawned is the store that spawned the first, or nil.
	spawned atomic.Pointer[vm.Store]
	idle    []*turn
}

func (t *threads) abort() {
	if s := t.spawned.Load(); s != nil {
		s.AbortThreads()
	}
}

// threadSpawn gives the new thread's ID, or a negative errno if there can be no more.
var threadSpawn = sync.OnceValue(func() *pith.Func {
	i32 := []wasm.ValType{wasm.I32}
	return (*pith.Func)(vm.NewHostFunc(wasm.FuncType{Params: i32, Results: i32}, func(s *vm.Store) error {
		inst := (*pith.Caller)(s).Instance()
		a, ok := pith.State[*attachment](inst)
		if !ok {
			return errNoSystem
		}
		threads, guest, slots := &a.system.threads, a.system.guest, s.Thread().Slots()
		if threads.most > 0 {
			threads.spawned.CompareAndSwap(nil, s)
		}
		id, err := (*vm.Instance)(inst).Spawn(vm.Spawn{Entry: threadEntry, Argument: uint32(slots[0]), Most: threads.most, Failed: guest.Cancel})
		slots[0] = uint64(id)
		switch {
		case guest.Cancelled():
			threads.abort() // Close may have come too early to find this one.
			return pith.ErrClosed
		case errors.Is(err, pith.ErrLimit):
			slots[0] = math.MaxUint32 + 1 - uint64(host.ErrAgain)
			return nil
		}
		return err
	}))
})

// A turn is one call of a guest that has threads. It has the System to itself except while it waits, and it keeps
// the descriptors that it has got from being closed under it. So, as on Linux, a read goes on if its descriptor is closed.
type turn struct {
	scratch
	system *System
	waiter *host.Waiter
	used   map[*descriptor]bool
}

// takeTurn locks the System.
func (s *System) takeTurn() (t *turn) {
	s.inUse.Lock()
	if last := len(s.threads.idle) - 1; last >= 0 {
		t, s.threads.idle = s.threads.idle[last], s.threads.idle[:last]
	} else {
		t = &turn{system: s, used: make(map[*descriptor]bool)}
		t.waiter = s.guest.NewWaiter(t)
	}
	s.table.turn = t
	return t
}

// Unlock comes before a wait.
func (t *turn) Unlock() { t.system.inUse.Unlock() }

// Lock comes after.
func (t *turn) Lock() {
	t.system.inUse.Lock()
	t.system.table.turn = t
}

func (t *turn) use(d *descriptor) {
	if !t.used[d] {
		t.used[d] = true
		d.users++
	}
}

func (t *turn) end() {
	for d := range t.used {
		if d.users--; d.closing {
			_ = d.close() // The call that closed it has returned.
		}
	}
	clear(t.used)
	t.system.threads.idle = append(t.system.threads.idle, t)
}

// close closes a descriptor that the call has got, and has taken out of the table.
func (c call) close(d *descriptor) error {
	if c.turn != nil {
		delete(c.turn.used, d)
		if d.users--; d.users > 0 {
			c.guest.Notify() // A poll must find that it has gone.
		}
	}
	return d.close()
}
