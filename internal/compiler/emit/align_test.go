package emit

import "testing"

func TestALoopIsPaddedOnlyToSaveALine(t *testing.T) {
	for _, c := range []struct{ before, length, want int }{{40, 24, 40}, {40, 25, 64}, {40, 88, 40}, {40, 89, 64}, {10, 60, 10}, {40, 300, 40}} {
		var b Buffer
		b.Code = make([]byte, c.before)
		end := b.NewLabel()
		b.AlignLoop(end)
		start := b.LabelHere()
		b.Code = make([]byte, c.before+c.length-2)
		b.Jump(0, start)
		b.Bind(end)
		code := b.Finish(&byteJumps)
		if got := int(b.LabelOffset(start)); got != c.want || int(b.placed[0].Distance) != got-len(code.Bytes) || code.Aligned != (c.length < 300) {
			t.Errorf("%d bytes after %d start at %d, want %d; the jump is %+v", c.length, c.before, got, c.want, b.placed[0])
		}
	}
}
