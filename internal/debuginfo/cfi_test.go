package debuginfo

import (
	"bytes"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/frametable"
)

// The instructions are those of DWARF 5, section 6.4.2.
func TestCallFramesWithTheReturnAddressInARegister(t *testing.T) {
	const sp, fp, lr = 31, 29, 30
	w := newCFIWriter(&abi.Processor{
		FrameSetup: "12345678", PushSize: 4,
		DWARF: abi.DWARFRegisters{SP: sp, FP: fp, ReturnAddress: lr, General: []uint8{0}},
	})
	if want := []byte{lr, cfaDefCFA, sp, 0}; !bytes.HasSuffix(w.data[:w.signal], want) {
		t.Errorf("the common entry is % x, want it to end in % x", w.data[:w.signal], want)
	}
	const headerSize = 24
	start := len(w.data) + headerSize
	w.addFrame(w.ordinary, 0, 16, []frametable.UnwindStep{{At: 12, Op: frametable.FrameLeft}})
	want := []byte{
		cfaAdvanceLoc | 4, cfaDefCFAOffset, 16, cfaOffset | fp, 2, cfaOffset | lr, 1,
		cfaAdvanceLoc | 4, cfaDefCFARegister, fp,
		cfaAdvanceLoc | 4, cfaRememberState, cfaDefCFA, sp, 0, cfaRestore | fp, cfaRestore | lr,
	}
	if got := bytes.TrimRight(w.data[start:], "\x00"); !bytes.Equal(got, want) {
		t.Errorf("got % x, want % x", got, want)
	}
}
