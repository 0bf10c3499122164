package frametable

import "testing"

// Fibonacci counts give the deepest tree, far past the limit on a code's length.
func TestHuffmanCodeIsLimitedAndDecodes(t *testing.T) {
	counts := make([]uint32, numSymbols)
	var used []symbol
	for a, b := uint32(1), uint32(1); a < 1<<30; a, b = b, a+b {
		s := symbol(len(used) * 97)
		counts[s], used = a, append(used, s)
	}
	lengths := codeLengths(counts)
	codes := canonicalCodes(lengths)
	if commonest := lengths[used[len(used)-1]]; commonest > 2 {
		t.Errorf("the commonest symbol takes %d bits", commonest)
	}
	var w bitWriter
	for _, s := range used {
		w.write(uint32(codes[s]), int(lengths[s]))
	}
	code, r := readCode(describeCode(lengths)), bitReader{bytes: w.bytes}
	for _, want := range used {
		if got, ok := code.decode(&r); got != want || !ok {
			t.Fatalf("decoded %d, %v; want %d", got, ok, want)
		}
	}
}
