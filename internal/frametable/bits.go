package frametable

import "math/bits"

// bitWriter packs numbers from the most significant bit down.
type bitWriter struct {
	bytes []byte
	free  int // bits of the last byte
}

func (w *bitWriter) write(v uint32, width int) {
	for width > 0 {
		if w.free == 0 {
			w.bytes, w.free = append(w.bytes, 0), 8
		}
		n := min(width, w.free)
		width, w.free = width-n, w.free-n
		w.bytes[len(w.bytes)-1] |= byte(v>>width&(1<<n-1)) << w.free
	}
}

// writeGamma writes v, which is not zero, in Elias's gamma code.
func (w *bitWriter) writeGamma(v uint32) {
	w.write(0, bits.Len32(v)-1)
	w.write(v, bits.Len32(v))
}

// bitReader reads what a bitWriter wrote. Past the end it reads zeros.
type bitReader struct {
	bytes []byte
	at    uint64 // in bits
}

// peek returns the next width bits, which are at most 32.
func (r *bitReader) peek(width int) uint32 {
	var word uint64
	if i, n := r.at/8, uint64(len(r.bytes)); i+8 <= n {
		word = bits.ReverseBytes64(le.Uint64(r.bytes[i:]))
	} else {
		for shift := 56; i < n; i, shift = i+1, shift-8 {
			word |= uint64(r.bytes[i]) << shift
		}
	}
	return uint32(word << (r.at % 8) >> (64 - width))
}

func (r *bitReader) read(width int) uint32 {
	v := r.peek(width)
	r.at += uint64(width)
	return v
}

// readGamma returns zero if what follows is not a number.
func (r *bitReader) readGamma() uint32 {
	zeros := bits.LeadingZeros32(r.peek(32))
	if zeros == 32 {
		return 0
	}
	r.at += uint64(zeros)
	return r.read(zeros + 1)
}

func (r *bitReader) overrun() bool {
	return r.at > 8*uint64(len(r.bytes))
}
