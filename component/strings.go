package component

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/pithwasm/pith/internal/component/wit"
)

// A text is a valid string in one of three forms.
type text struct {
	bytes []byte
	form  form
}

type form uint8

const (
	formUTF8 form = iota
	formUTF16
	formLatin1
)

// text checks a string of the guest's. The result is valid until that runs again.
func (s *side) text(address, length uint32) text {
	switch {
	case s.encoding == wit.UTF8:
		return text{s.utf8Text(address, length), formUTF8}
	case s.encoding == wit.Compact && length&wit.UTF16Tag == 0:
		return text{s.bytes(address, uint64(length), 2), formLatin1}
	case s.encoding == wit.Compact:
		length ^= wit.UTF16Tag
	}
	t := text{s.bytes(address, 2*uint64(length), 2), formUTF16}
	for r := range t.runes {
		if utf16.IsSurrogate(r) {
			faultf("invalid UTF-16 in a string of %d bytes at %#x", len(t.bytes), address)
		}
	}
	return t
}

func (s *side) utf8Text(address, length uint32) []byte {
	b := s.bytes(address, uint64(length), 1)
	if !utf8.Valid(b) {
		faultf("invalid UTF-8 in a string of %d bytes at %#x", length, address)
	}
	return b
}

// runes yields the characters, and any surrogate that is not one of a pair.
func (t text) runes(yield func(rune) bool) {
	for b, size := t.bytes, 0; len(b) > 0; b = b[size:] {
		var r rune
		switch t.form {
		case formUTF8:
			r, size = utf8.DecodeRune(b)
		case formLatin1:
			r, size = rune(b[0]), 1
		default:
			r, size = rune(le.Uint16(b)), 2
			if utf16.IsSurrogate(r) && len(b) >= 4 {
				if pair := utf16.DecodeRune(r, rune(le.Uint16(b[2:]))); pair != utf8.RuneError {
					r, size = pair, 4
				}
			}
		}
		if !yield(r) {
			return
		}
	}
}

func (t text) units() uint32 {
	if t.form == formUTF16 {
		return uint32(len(t.bytes) / 2)
	}
	return uint32(len(t.bytes))
}

// below reports whether every character is below a limit.
func (t text) below(limit rune) bool {
	for r := range t.runes {
		if r >= limit {
			return false
		}
	}
	return true
}

// encode writes t in a form that can hold it, and returns its size in that.
func (t text) encode(dst []byte, to form) uint32 {
	if to == t.form {
		return uint32(copy(dst, t.bytes))
	}
	b := dst[:0:len(dst)]
	for r := range t.runes {
		switch {
		case to == formUTF8:
			b = utf8.AppendRune(b, r)
		case to == formLatin1:
			b = append(b, byte(r))
		case r <= 0xffff:
			b = le.AppendUint16(b, uint16(r))
		default:
			high, low := utf16.EncodeRune(r)
			b = le.AppendUint16(le.AppendUint16(b, uint16(high)), uint16(low))
		}
	}
	return uint32(len(b))
}

// goString converts t for the host.
func (s *side) goString(t text) string {
	s.charge(3 * uint64(t.units()))
	b := make([]byte, 3*t.units())
	return string(b[:t.encode(b, formUTF8)])
}

// put gives t to the guest, with the calls of realloc that the canonical ABI sets out: a guess at the size,
// then the worst case if that was too little, and then the true size. A string that was Compact has probably
// been narrowed already, if it could be.
func (s *side) put(t text, wasCompact bool) (address, length uint32) {
	units := t.units()
	to, align, guess, worst := formUTF16, uint32(2), 2*units, 2*units
	switch s.encoding {
	case wit.UTF8:
		to, align, guess, worst = formUTF8, 1, units, units
		if t.form == formLatin1 && !t.below(utf8.RuneSelf) {
			worst = 2 * units
		} else if t.form == formUTF16 && !t.below(utf8.RuneSelf) {
			worst = 3 * units
		}
	case wit.Compact:
		if !wasCompact || t.form == formLatin1 {
			guess = units
		}
		if t.below(0x100) {
			to, worst = formLatin1, guess
		}
	}
	address = s.allocate(align, guess)
	if worst > guess {
		address = s.reallocate(address, guess, align, worst)
	}
	size := t.encode(s.memory.Contents()[address:][:worst], to)
	if size < worst {
		address = s.reallocate(address, worst, align, size)
	}
	switch {
	case to != formUTF16:
		return address, size
	case s.encoding == wit.Compact:
		return address, size/2 | wit.UTF16Tag
	}
	return address, size / 2
}

func passString(from, to *side, address, length uint32) (uint32, uint32) {
	t := from.text(address, length)
	from.inst.spendFuel(uint64(len(t.bytes)))
	if from.instance == to.instance { // Its realloc could change the string.
		t.bytes = bytes.Clone(t.bytes)
	}
	return to.put(t, from.encoding == wit.Compact)
}
