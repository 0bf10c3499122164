package trace

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/pithwasm/pith/internal/size/symbol"
)

// Fingerprint returns 32 hexadecimal digits for grouping crashes. It depends only on which guest
// functions are on the stack and the order in which they were first entered, so it stays the same
// when code moves, is inlined differently or recurses to another depth. A function without a name
// counts by its index. If one has neither, the trace needs symbolizing, and the result is empty.
func (t Trace) Fingerprint() string {
	var names []string // outermost first
	calls := map[string]int{}
	for _, f := range slices.Backward(t.Frames) {
		name := symbol.WithoutHashes(f.Name)
		switch {
		case !f.IsGuest():
			continue
		case name == "" && !f.HasFunc:
			return ""
		case name == "":
			name = "$f" + strconv.FormatUint(uint64(f.Func), 10)
		}
		if calls[name]++; calls[name] == 1 {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	if t.overflowed() {
		// Which of the recursion's callees ran out of stack is chance.
		for i, name := range slices.Backward(names) {
			if calls[name] > 1 {
				names = names[:i+1]
				break
			}
		}
	}
	var text []byte
	for _, name := range names {
		text = append(append(text, name...), 0)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}
