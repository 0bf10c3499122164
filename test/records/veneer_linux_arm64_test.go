package records

import (
	"testing"

	"github.com/pithwasm/pith/test/setup"
)

func TestThroughVeneers(t *testing.T) {
	setup.ShortenCalls(t, 1<<20)
	t.Run("records", TestNoInstructionShowsAHalfWrittenRecord)
	t.Run("traps in fragments", TestATrapInOutlinedCodeBelongsToTheFunctionThatRanIt)
	t.Run("fragments", TestEveryInstructionOfOutlinedCodeHasItsWholeStack)
}
