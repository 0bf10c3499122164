package wat

// space is an index space: a module's functions, say, or one function's locals.
type space struct {
	noun  string
	count uint32
	ids   map[string]uint32
	names vector // its part of the name section
}

// declare gives the next index to b, which was read from l.
func (s *space) declare(l *list, b binding) uint32 {
	index := s.count
	s.count++
	if b.name != "" {
		s.names.add(leb(index), sized(b.name))
	}
	if b.id == "" {
		return index
	}
	if _, taken := s.ids[b.id]; taken {
		l.fail("duplicate %s $%s", s.noun, b.id)
	}
	if s.ids == nil {
		s.ids = map[string]uint32{}
	}
	s.ids[b.id] = index
	return index
}

// index reads a number, which may be out of range, or an identifier.
func (s *space) index(l *list) uint32 {
	if !isIndex(l.peek(0)) {
		l.expected("the index of a " + s.noun)
	}
	id := l.id()
	if id == "" {
		return uint32(l.unsigned(32))
	}
	index, ok := s.ids[id]
	if !ok {
		l.fail("unknown %s $%s", s.noun, id)
	}
	return index
}

// optionalIndex reads an index that is 0 if it is left out.
func (s *space) optionalIndex(l *list) uint32 {
	if !isIndex(l.peek(0)) {
		return 0
	}
	return s.index(l)
}

// lastIndex reads an index that ends its list.
func (s *space) lastIndex(l *list) uint32 {
	index := s.index(l)
	l.end()
	return index
}

// has reports whether an identifier is declared.
func (s *space) has(id string) bool {
	_, ok := s.ids[id]
	return ok
}
