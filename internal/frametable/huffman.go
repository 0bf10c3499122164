package frametable

import (
	"cmp"
	"slices"
)

// symbol is what a Huffman code stands for.
type symbol uint16

const (
	codeLengthBits = 4
	maxCodeLength  = 1<<codeLengthBits - 1
)

// codeLengths returns the length of each symbol's code, given how often each occurs.
func codeLengths(counts []uint32) []uint8 {
	type node struct {
		weight uint64
		symbol symbol
		parent int
		depth  int
	}
	lengths := make([]uint8, len(counts))
	// Raising the rarest weights until the tree is shallow enough is simple and nearly optimal.
	for floor := uint64(1); ; floor *= 2 {
		var nodes []node
		for s, n := range counts {
			if n > 0 {
				nodes = append(nodes, node{weight: max(uint64(n), floor), symbol: symbol(s)})
			}
		}
		slices.SortStableFunc(nodes, func(a, b node) int { return cmp.Compare(a.weight, b.weight) })
		leaves := len(nodes)
		// Leaves and joined nodes are two queues, each in order of weight.
		leaf, joined := 0, leaves
		lightest := func() *node {
			if leaf < leaves && (joined == len(nodes) || nodes[leaf].weight <= nodes[joined].weight) {
				leaf++
				return &nodes[leaf-1]
			}
			joined++
			return &nodes[joined-1]
		}
		for range leaves - 1 {
			a, b := lightest(), lightest()
			a.parent, b.parent = len(nodes), len(nodes)
			nodes = append(nodes, node{weight: a.weight + b.weight})
		}
		deepest := 0
		for i := len(nodes) - 2; i >= 0; i-- {
			nodes[i].depth = nodes[nodes[i].parent].depth + 1
			deepest = max(deepest, nodes[i].depth)
		}
		if deepest <= maxCodeLength {
			for _, n := range nodes[:leaves] {
				lengths[n.symbol] = uint8(max(n.depth, 1))
			}
			return lengths
		}
	}
}

// canonicalCodes numbers the codes in order of length, then of symbol.
func canonicalCodes(lengths []uint8) []uint16 {
	codes := make([]uint16, len(lengths))
	var counts, next [maxCodeLength + 1]uint16
	for _, length := range lengths {
		counts[length]++
	}
	for length := 2; length <= maxCodeLength; length++ {
		next[length] = (next[length-1] + counts[length-1]) << 1
	}
	for s, length := range lengths {
		codes[s] = next[length]
		next[length]++
	}
	return codes
}

// describeCode writes, for each symbol in use, its gamma-coded distance from the last and the
// length of its code.
func describeCode(lengths []uint8) []byte {
	var w bitWriter
	last := -1
	for s, length := range lengths {
		if length > 0 {
			w.writeGamma(uint32(s - last))
			w.write(uint32(length), codeLengthBits)
			last = s
		}
	}
	return w.bytes
}

// huffman decodes a canonical code: it holds the symbols of each length in order.
type huffman [maxCodeLength + 1][]symbol

func readCode(description []byte) huffman {
	var h huffman
	r := bitReader{bytes: description}
	for s := int64(-1); ; {
		gap := r.readGamma()
		s += int64(gap)
		if gap == 0 || s >= numSymbols {
			return h
		}
		length := r.read(codeLengthBits)
		h[length] = append(h[length], symbol(s))
	}
}

func (h *huffman) decode(r *bitReader) (symbol, bool) {
	ahead := r.peek(maxCodeLength)
	var first uint32
	for length := 1; length <= maxCodeLength; length++ {
		symbols := h[length]
		if i := ahead>>(maxCodeLength-length) - first; i < uint32(len(symbols)) {
			r.at += uint64(length)
			return symbols[i], true
		}
		first = (first + uint32(len(symbols))) << 1
	}
	return 0, false
}
