package runtime

import (
	"testing"

	"github.com/pithwasm/pith/test/setup"
)

func TestThroughVeneers(t *testing.T) {
	setup.ShortenCalls(t, 4<<10)
	t.Run("calls", TestWalkAtEveryInstruction)
	t.Run("fibers", TestWalkAtEveryInstructionOfFibers)
	t.Run("tail calls", TestTailCallsLeaveNoFrames)
}
