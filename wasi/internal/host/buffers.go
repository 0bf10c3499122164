package host

import (
	"io"
	"math"
)

// Buffers are where a read puts its bytes, or a write finds them. None is empty.
type Buffers [][]byte

// Size returns the number of bytes.
func (list Buffers) Size() int {
	n := 0
	for _, b := range list {
		n += len(b)
	}
	return n
}

// scatter copies from data into the buffers, and returns how much they took.
func (list Buffers) scatter(data []byte) int {
	n := 0
	for _, b := range list {
		n += copy(b, data[n:])
	}
	return n
}

// gather appends up to limit bytes from the buffers to data.
func (list Buffers) gather(data []byte, limit int) []byte {
	for _, b := range list {
		b = b[:min(len(b), limit)]
		data = append(data, b...)
		limit -= len(b)
	}
	return data
}

// Skip drops the first n bytes. It changes the list in place.
func (list Buffers) Skip(n int) Buffers {
	for len(list) > 0 && n >= len(list[0]) {
		n -= len(list[0])
		list = list[1:]
	}
	if len(list) > 0 {
		list[0] = list[0][n:]
	}
	return list
}

// head returns the start of the list, with at most limit bytes.
func (list Buffers) head(limit int) Buffers {
	if len(list[0]) > limit {
		return Buffers{list[0][:limit]}
	}
	for i, b := range list {
		limit -= len(b)
		if limit < 0 {
			return list[:i]
		}
	}
	return list
}

// pieceSize returns the most that the operation may move before it looks whether it is stopped. One
// that cannot end is left whole, since a write to a file is atomic only then.
func (op Op) pieceSize() int {
	if op.canEnd() {
		return 1 << 20
	}
	return math.MaxInt
}

// inPieces calls move on each piece of list in turn, with the count so far, until it moves less.
func (op Op) inPieces(list Buffers, move func(piece []byte, done int) (int, error)) (int, error) {
	total, size := 0, op.pieceSize()
	for _, b := range list {
		for len(b) > 0 {
			if total > 0 && op.Stopped() {
				return total, ErrIntr
			}
			piece := b[:min(len(b), size)]
			n, err := move(piece, total)
			total += n
			if err != nil || n < len(piece) {
				return total, err
			}
			b = b[n:]
		}
	}
	return total, nil
}

// writeTo writes list to w on this goroutine. C's stdio passes two small buffers at a time, so
// those are joined: that halves the system calls and keeps a line in one piece.
func (op Op) writeTo(w io.Writer, list Buffers) (int, error) {
	if len(list) > 1 && list.Size() <= chunkSize {
		op.guest.joined = list.gather(op.guest.joined[:0], chunkSize)
		return w.Write(op.guest.joined)
	}
	return op.inPieces(list, func(b []byte, _ int) (int, error) { return w.Write(b) })
}
