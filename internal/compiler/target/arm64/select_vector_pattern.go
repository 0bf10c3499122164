package arm64

// pattern says where each byte of a shuffle's result comes from.
type pattern [vectorSize]pick

// A pick is one of four sources, plus the index of a byte if that is an operand.
type pick uint8

const (
	fromFirst pick = iota * vectorSize
	fromSecond
	fromZero
	// fromAnywhere is for a byte that does not matter.
	fromAnywhere
)

func (b pick) source() pick { return b &^ (vectorSize - 1) }

func (b pick) index() uint8 { return uint8(b % vectorSize) }

// only returns the pattern in which no other bytes matter.
func (p pattern) only(wanted byteSet) pattern {
	for i := range p {
		if wanted>>i&1 == 0 {
			p[i] = fromAnywhere
		}
	}
	return p
}

// reads returns the bytes of a source that the pattern takes.
func (p pattern) reads(source pick) (set byteSet) {
	for _, b := range p {
		if b.source() == source {
			set |= 1 << b.index()
		}
	}
	return set
}

// lane returns the lane of a source that one of the result is, if it is one.
func (p pattern) lane(l laneSize, at uint8) (source pick, index uint8, ok bool) {
	part := p.only(bytesOfLane(l, at))
	_, b := part.firstMoved()
	index = b.index() / uint8(l)
	m, ok := part.follows(repeating(l, index))
	return m.first, index, ok
}

// firstMoved returns the first byte that comes from an operand, and its place in the result.
func (p pattern) firstMoved() (at uint8, b pick) {
	for i, b := range p {
		if b < fromZero {
			return uint8(i), b
		}
	}
	return 0, fromZero
}

// A model says where an instruction takes each byte of its result from.
type model func(i uint8) pick

// A move is an instruction with the sources that it is to take. Its op is zero if the first is already the result.
type move struct {
	op            opcode
	first, second pick
	// binary is set if it takes the second.
	binary bool
}

// follows returns the sources with which a model gives the pattern, if there are such.
func (p pattern) follows(m model) (_ move, ok bool) {
	sources := [...]pick{fromAnywhere, fromAnywhere, fromZero}
	for i, b := range p {
		if b == fromAnywhere {
			continue
		}
		taken := m(uint8(i))
		source := &sources[taken/vectorSize]
		if b != fromZero && b.index() != taken.index() || *source != fromAnywhere && *source != b.source() {
			return move{}, false
		}
		*source = b.source()
	}
	// A source that nothing is taken from may as well be the other.
	for i, source := range sources[:2] {
		if source == fromAnywhere {
			sources[i] = min(sources[1-i], fromZero)
		}
	}
	return move{first: sources[0], second: sources[1]}, true
}

func repeating(l laneSize, index uint8) model {
	return func(i uint8) pick { return pick(index*uint8(l) + i&uint8(l-1)) }
}

// permuting is the model of vZip1, vUzp1 or vTrn1, or if part is one, of their second parts.
func permuting(op opcode, l laneSize, part uint8) model {
	return func(i uint8) pick {
		at, count := i>>l.log2(), uint8(vectorSize)>>l.log2()
		from := 2*at + part
		switch op {
		case vZip1:
			from = at/2 + part*count/2 + at%2*count
		case vTrn1:
			from = at&^1 + part + at%2*count
		}
		return pick(from*uint8(l) + i&uint8(l-1))
	}
}

// shifting is the model that moves the bytes of each lane down by a distance, or up if that is negative.
func shifting(l laneSize, distance int8) model {
	return func(i uint8) pick {
		if from := i + uint8(distance); from^i < uint8(l) {
			return pick(from)
		}
		return fromZero
	}
}

// A search tries instructions on a pattern, and keeps the first that gives it.
type search struct {
	p     pattern
	found bool
	move
}

func (s *search) try(op opcode, binary bool, m model) {
	if !s.found {
		s.move, s.found = s.p.follows(m)
		s.op, s.binary = op, binary
	}
}

// inNoMove returns the source that the pattern already is.
func (p pattern) inNoMove() (_ move, ok bool) {
	return p.follows(func(i uint8) pick { return pick(i) })
}

// inOneMove returns an instruction that gives the pattern, overwrites no source and needs no table.
func (p pattern) inOneMove() (_ move, ok bool) {
	s := search{p: p}
	at, b := p.firstMoved()
	distance := int8(b.index() - at)
	s.move, s.found = p.inNoMove()
	s.try(opFmov|double, false, func(i uint8) pick { return pick(i) + pick(i/wordSize)*fromZero })
	for l := laneSize(wordSize); l > 0 && !s.found; l /= 2 {
		s.try(vDup.atLane(l, b.index()/uint8(l)), false, repeating(l, b.index()/uint8(l)))
		for i, op := range [...]opcode{vRev16, vRev32, vRev64} {
			if group := laneSize(2) << i; group > l {
				s.try(op.on(l), false, func(i uint8) pick { return pick(i ^ uint8(group-l)) })
			}
		}
		switch count := 8 * int64(distance); {
		case 0 < count && count < l.bits():
			s.try(vSshr.rightBy(l, count)|unsignedLanes, false, shifting(l, distance))
		case 0 < -count && -count < l.bits():
			s.try(vShl.leftBy(l, -count), false, shifting(l, distance))
		}
		for part := range uint8(2) {
			if zip := permuting(vZip1, l, part); l < wordSize {
				extend := vSshll.leftBy(l, 0) | unsignedLanes | upperHalf*opcode(part)
				s.try(extend, false, func(i uint8) pick { return zip(i) + zip(i).source() })
			}
			for _, op := range [...]opcode{vZip1, vUzp1, vTrn1} {
				s.try(op.on(l)|secondPart*opcode(part), true, permuting(op, l, part))
			}
		}
	}
	start := uint8(distance) % vectorSize
	s.try(vExt.fromLane(1, start), true, func(i uint8) pick { return pick(i + start) })
	return s.move, s.found
}
