package vm

import (
	"sync/atomic"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/sys"
)

// A memoryUser is an instance whose context has copies of a memory's state, in the slots that its image gives.
type memoryUser struct {
	inst  *Instance
	slots *image.Memory
}

// addUser fills in an instance's copies. Only explicit code has any that can change.
func (m *Memory) addUser(inst *Instance, slots *image.Memory) {
	m.sharing.lock()
	defer m.sharing.unlock()
	u := memoryUser{inst, slots}
	u.update(m.state, false)
	if inst.module.explicit {
		m.users = append(m.users, u)
	}
}

// update takes shared, which says that the instance's code may be running on another thread. The base is then as it was.
func (u memoryUser) update(state abi.Memory, shared bool) {
	at := func(slot abi.ContextOffset) uint64 { return u.inst.context + uint64(slot) }
	if slot := u.slots.BaseSlot; slot != image.NoSlot && !shared {
		*sys.At[uint64](at(slot)) = state.Base
	}
	if slot := u.slots.MaskSlot; slot != image.NoSlot {
		atomic.StoreUint32(sys.At[uint32](at(slot)), uint32(abi.AddressMask(state.Bytes)))
	}
	for _, b := range u.slots.Bounds {
		setWord(sys.At[uint64](at(b.Slot)), max(state.Bytes+1, uint64(b.Reach))-uint64(b.Reach), shared)
	}
}

// setWord stores a word that compiled code reads. If other threads may, they see such stores in order.
func setWord(word *uint64, value uint64, shared bool) {
	if shared {
		atomic.StoreUint64(word, value)
	} else {
		*word = value
	}
}
