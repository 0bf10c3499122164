package arm64

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// WebAssembly cannot say that a lane does not matter, so its producers fill such lanes with something: a vector
// is built from a splat, and the unused part of a shuffle repeats byte zero. One backward walk finds the bytes of
// each vector that anything depends on. The others may then hold anything, which often spares an instruction or a table.
//
// So whoever relies on what an operand is known to be, such as a mask, may do so only in the bytes that it demands here.

// byteSet has a bit for each byte of a vector.
type byteSet uint16

const (
	lowerBytes byteSet = 0x00ff
	upperBytes byteSet = 0xff00
	allBytes           = lowerBytes | upperBytes
)

func bytesOfLane(l laneSize, index uint8) byteSet { return (1<<l - 1) << (index * uint8(l)) }

// wholeLanes adds the rest of each lane that the set has a part of.
func (set byteSet) wholeLanes(l laneSize) byteSet {
	for i := range uint8(vectorSize / l) {
		if lane := bytesOfLane(l, i); set&lane != 0 {
			set |= lane
		}
	}
	return set
}

// wanted returns the bytes of the root that matter.
func (s *selector) wanted() byteSet {
	if len(s.vectors.demands) == 0 {
		s.findDemands()
	}
	return s.vectors.demands[s.Root]
}

func (s *selector) findDemands() {
	f := s.Source
	s.vectors.demands = scratch.Zeroed(s.vectors.demands, len(f.Insts))
	for _, b := range slices.Backward(s.nest.Order) {
		f.Meter.Poll()
		for _, e := range f.Blocks[b].Succs {
			s.demand(allBytes, f.Edges[e].Args...)
		}
		for _, v := range slices.Backward(f.Blocks[b].Insts) {
			s.demandOperands(v)
		}
	}
}

func (s *selector) demand(set byteSet, values ...ir.Value) {
	for _, v := range values {
		s.vectors.demands[v] |= set
	}
}

func (s *selector) demandOperands(v ir.Value) {
	in, wanted, args := s.Inst(v), s.vectors.demands[v], s.Source.Args(v)
	switch r := ruleOf(in); r.kind {
	case vectorMul, vectorFloatMul:
		x, y := s.factors(in)
		s.demand(wanted.wholeLanes(r.lane), x)
		if s.isSplatFactor(y, r) {
			wanted = bytesOfLane(r.lane, 0)
		}
		s.demand(wanted.wholeLanes(r.lane), y)
	case vectorUnary, vectorBinary, vectorAdd, vectorShift, vectorFloatUnary, vectorFloatBinary, vectorRound, vectorChoose,
		vectorCompare, vectorNot, vectorLogic, vectorBitselect:
		s.demand(wanted.wholeLanes(r.lane), args...)
	case vectorExtend, vectorExtendMul, vectorConvertLow, vectorPromote:
		if r.op&upperHalf != 0 {
			s.demand(upperBytes, args...)
		} else {
			s.demand(lowerBytes, args...)
		}
	case vectorExtract:
		s.demand(bytesOfLane(r.lane, in.Aux), args[0])
	case vectorReplace:
		s.demand(wanted&^bytesOfLane(r.lane, in.Aux), args[0])
	case vectorShuffle:
		if sh, ok := s.shuffleOf(v); ok {
			p := sh.only(wanted)
			s.demand(p.reads(fromFirst), args[0])
			s.demand(p.reads(fromSecond), args[1])
		} else {
			s.demand(allBytes, args...)
		}
	default:
		s.demand(allBytes, args...)
	}
}
