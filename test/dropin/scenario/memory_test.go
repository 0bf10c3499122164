package scenario

import (
	"context"
	"runtime"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/experimental/wazerotest"
)

const (
	page  = 1 << 16
	grows = `(memory (export "memory") 1) (data (i32.const 0) "text")
		(func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
		(func (export "load") (param i32) (result i32) (i32.load8_u (local.get 0)))`
)

func TestAccess(t *testing.T) {
	for _, m := range []api.Memory{newHost(t, nil).guest("", grows).Memory(), wazerotest.NewMemory(1)} {
		equal(t, all(m.WriteUint64Le(page-8, 0x0807060504030201), m.WriteUint32Le(page-3, 0), m.WriteString(page-1, "ab")), "[true false false]")
		equal(t, all(m.ReadUint16Le(page-2)), all(0x0807, true))
		equal(t, all(m.ReadUint32Le(page-3)), all(0, false))
		equal(t, all(m.ReadByte(page-8)), all(1, true))
		equal(t, all(m.Read(page-1, 0)), "[[] true]")
		equal(t, all(m.Read(1, 1<<32-1)), "[[] false]")
		equal(t, all(m.WriteFloat32Le(8, 1.5), m.WriteFloat64Le(12, 2.5), m.WriteByte(20, 1), m.WriteUint16Le(21, 2), m.Write(23, []byte{3})), "[true true true true true]")
		equal(t, all(all(m.ReadFloat32Le(8)), all(m.ReadFloat64Le(12)), all(m.Read(20, 4))), "[[1.5 true] [2.5 true] [[1 2 0 3] true]]")
		equal(t, all(all(m.Grow(2)), m.Size()), all(all(1, true), 3*page))
	}
}

func TestSlicesOutliveGrowthAndTheModule(t *testing.T) {
	h := newHost(t, nil)
	m := h.guest("", grows)
	before, _ := m.Memory().Read(0, 4)
	h.call(m, "grow", 100)
	after, _ := m.Memory().Read(0, 4)
	after[0] = 'n'
	equal(t, h.call(m, "load", 0), []byte("n"))
	equal(t, all(m.Close(h.ctx), h.Close(h.ctx)), "[<nil> <nil>]")
	runtime.GC()
	again, _ := m.Memory().Read(0, 4)
	equal(t, string(before[1:])+string(after)+string(again), "extnextnext")
}

func TestLimitAndCapacity(t *testing.T) {
	h := newHost(t, wazero.NewRuntimeConfig().WithMemoryLimitPages(40).WithMemoryCapacityFromMax(true))
	m := h.guest("", grows)
	view, _ := m.Memory().Read(0, 1)
	equal(t, all(h.call(m, "grow", 39), h.call(m, "grow", 1), all(m.Memory().Grow(1))), "[[1] [4294967295] [0 false]]")
	view[0] = 7
	equal(t, all(h.call(m, "load", 0), all(m.Memory().Definition().Max())), "[[7] [40 false]]")
	_, err := h.CompileModule(h.ctx, module("(memory 41)"))
	startsWith(t, err, "section memory: min 41 pages")
	equal(t, panicOf(func() { wazero.NewRuntimeConfig().WithMemoryLimitPages(65537) }), "memoryLimitPages invalid: 65537 > 65536")
}

type ownMemory struct {
	bytes  []byte
	events *[]any
}

func (m ownMemory) Reallocate(size uint64) []byte {
	*m.events = append(*m.events, size/page)
	if size > uint64(len(m.bytes)) {
		return nil
	}
	return m.bytes[:size]
}

func (m ownMemory) Free() { *m.events = append(*m.events, "free") }

func TestAHostsAllocatorAndNotifier(t *testing.T) {
	h := newHost(t, wazero.NewRuntimeConfig().WithMemoryLimitPages(8))
	var events []any
	own := ownMemory{make([]byte, 3*page), &events}
	h.ctx = experimental.WithMemoryAllocator(h.ctx, experimental.MemoryAllocatorFunc(func(capacity, most uint64) experimental.LinearMemory {
		events = append(events, all(capacity/page, most/page))
		return own
	}))
	h.ctx = experimental.WithCloseNotifier(h.ctx, experimental.CloseNotifyFunc(func(_ context.Context, code uint32) {
		events = append(events, all("closing", code))
	}))
	m := h.guest("", grows)
	equal(t, all(string(own.bytes[:4]), h.call(m, "grow", 2), h.call(m, "grow", 1)), "[text [1] [4294967295]]")
	equal(t, all(h.CloseWithExitCode(h.ctx, 5), m.Close(h.ctx)), "[<nil> <nil>]")
	equal(t, events, "[[1 8] 1 3 4 [closing 5] free]")
}
