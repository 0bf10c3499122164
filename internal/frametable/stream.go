package frametable

import (
	"math/bits"
	"sort"

	"github.com/pithwasm/pith/internal/wire"
)

// A stream is a sequence of items in blocks, each of which is found by a code offset, its key, and
// decoded on its own:
//
//	for each context:  length, then the description of its Huffman code
//	length, then for each block:  key u32, offset of its first byte u32
//	the blocks, each ended by an opEnd item and padded to a byte
//
// An item is one Huffman code for its op, its value's sign and its value's magnitude class,
// followed by the bits of the magnitude that the class leaves open. The op of the item before
// chooses the code.
type stream struct {
	codes         *[numContexts]huffman
	index, blocks []byte
}

// op says what an item means. Each stream has its own, but for opEnd.
type op uint8

const opEnd op = 0

type item struct {
	op    op
	value int32
}

const (
	// A class keeps the leading classBits bits of a magnitude.
	classBits      = 3
	classesPerStep = 1 << (classBits - 1)
	numClasses     = 128
	numOps         = 40
	numSymbols     = numOps * 2 * numClasses

	indexEntrySize = 8
)

// A context is a group of ops after which the same items are likely. A site with a high
// distinguishing bit is mostly followed by one with a lower bit.
const numContexts = 7

var contexts = [numOps]uint8{
	opEnterAt: 1, opEnter: 1,
	opCallee:  2,
	opLeaveAt: 3, opLeave: 3,
	opSite: 4, opSite + 1: 4, opSite + 2: 4, opSite + 3: 4,
	opSite + 4: 5,
	opSite + 5: 6,
}

// split returns an item's symbol, and the bits that follow it.
func (it item) split() (s symbol, rest uint32, width int) {
	magnitude, row := uint32(it.value), 2*int(it.op)
	if it.value < 0 {
		magnitude, row = ^magnitude, row+1
	}
	width = max(bits.Len32(magnitude)-classBits, 0)
	return symbol(row*numClasses + width*classesPerStep + int(magnitude>>width)), magnitude & (1<<width - 1), width
}

// blockReader reads the items of one block.
type blockReader struct {
	codes *[numContexts]huffman
	bits  bitReader
	last  op
}

// next returns an item with opEnd at the end of the block, and at any sign of damage.
func (r *blockReader) next() item {
	s, ok := r.codes[contexts[r.last]].decode(&r.bits)
	row, class := int(s)/numClasses, int(s)%numClasses
	width := max(class/classesPerStep-1, 0)
	magnitude := uint32(class-width*classesPerStep)<<width | r.bits.read(width)
	if !ok || r.bits.overrun() {
		return item{op: opEnd}
	}
	r.last = op(row / 2)
	return item{r.last, int32(magnitude ^ -uint32(row%2))}
}

func readStream(b []byte) (stream, bool) {
	if len(b) == 0 {
		return stream{}, true
	}
	r := wire.NewReader(b)
	s := stream{codes: new([numContexts]huffman)}
	for i := range s.codes {
		s.codes[i] = readCode(r.Bytes())
	}
	s.index = r.Bytes()
	s.blocks = r.Rest()
	return s, !r.Failed()
}

func (s *stream) numBlocks() int {
	return len(s.index) / indexEntrySize
}

func (s *stream) block(i int) (key uint32, r blockReader) {
	entry := s.index[i*indexEntrySize:]
	return le.Uint32(entry), blockReader{s.codes, bitReader{s.blocks, 8 * uint64(le.Uint32(entry[4:]))}, opEnd}
}

// find returns the last block whose key is not above pc.
func (s *stream) find(pc uint32) (key uint32, r blockReader, ok bool) {
	n := sort.Search(s.numBlocks(), func(i int) bool { return le.Uint32(s.index[i*indexEntrySize:]) > pc })
	if n == 0 {
		return 0, blockReader{}, false
	}
	key, r = s.block(n - 1)
	return key, r, true
}

// streamWriter collects items, since their code is known only when all are.
type streamWriter struct {
	items   []item
	keys    []uint32
	entries int // in the last block
}

// startEntry begins a group of items that must share a block, and reports whether that block is
// new. A block holds at most limit groups.
func (w *streamWriter) startEntry(key uint32, limit int) bool {
	w.entries++
	if len(w.keys) > 0 && w.entries <= limit {
		return false
	}
	if len(w.keys) > 0 {
		w.add(opEnd, 0)
	}
	w.keys, w.entries = append(w.keys, key), 1
	return true
}

func (w *streamWriter) add(o op, value int32) {
	w.items = append(w.items, item{o, value})
}

func (w *streamWriter) finish() []byte {
	if len(w.keys) == 0 {
		return nil
	}
	w.add(opEnd, 0)
	var counts [numContexts][numSymbols]uint32
	last := opEnd
	for _, it := range w.items {
		s, _, _ := it.split()
		counts[contexts[last]][s]++
		last = it.op
	}
	var b []byte
	var lengths [numContexts][]uint8
	var codes [numContexts][]uint16
	for c := range counts {
		lengths[c] = codeLengths(counts[c][:])
		codes[c] = canonicalCodes(lengths[c])
		b = wire.AppendBytes(b, describeCode(lengths[c]))
	}

	var index []byte
	var blocks bitWriter
	for _, it := range w.items {
		if last == opEnd {
			blocks.free = 0
			index = le.AppendUint32(le.AppendUint32(index, w.keys[len(index)/indexEntrySize]), uint32(len(blocks.bytes)))
		}
		s, rest, width := it.split()
		blocks.write(uint32(codes[contexts[last]][s]), int(lengths[contexts[last]][s]))
		blocks.write(rest, width)
		last = it.op
	}
	return append(wire.AppendBytes(b, index), blocks.bytes...)
}
