package emit

import (
	"slices"
	"testing"
)

var byteJumps = Encoding{
	Jumps:      [4]JumpSize{{Short: 2, Long: 6, Min: -128, Max: 127}, {Short: 2, Long: 5, Min: -128, Max: 127}},
	WriteJumps: func([]byte, []Jump) {},
	Pad:        func([]byte) {},
}

func TestARareJumpGoesByAnotherThatIsSureToBeTaken(t *testing.T) {
	for _, c := range []struct {
		name          string
		first, second Cond
		other         relay
		isRare        bool
		want          []uint8
	}{
		{"the same condition", 4, 4, relay{}, true, []uint8{2, 6}},
		{"no condition", 4, Always, relay{}, true, []uint8{2, 5}},
		{"another condition", 4, 5, relay{}, true, []uint8{6, 6}},
		{"a condition, for none", Always, 4, relay{}, true, []uint8{5, 6}},
		{"another function's", 4, 4, relay{inline: 1}, true, []uint8{6, 6}},
		{"often taken", 4, 4, relay{}, false, []uint8{6, 6}},
	} {
		var b Buffer
		far := b.JumpAhead(c.first)
		b.Code = make([]byte, 100)
		b.Jump(c.second, far)
		b.Code = make([]byte, 1000)
		b.Bind(far)
		c.other.jump = 1
		b.relays = []relay{{isRare: c.isRare}, c.other}
		b.Finish(&byteJumps)
		if got := []uint8{b.jumps[0].Size, b.jumps[1].Size}; !slices.Equal(got, c.want) || got[0] == 2 && b.jumps[0].Distance != 100 {
			t.Errorf("%s: the jumps are %+v, want sizes of %v", c.name, b.jumps, c.want)
		}
	}
}
