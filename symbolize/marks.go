package symbolize

import (
	"unicode"

	"github.com/pithwasm/pith/symbolize/internal/logline"
)

// marks says what some text may hold. Nearly all of a log holds nothing, and that is known from one
// pass over its bytes.
type marks uint16

const (
	markPith  marks = 1 << iota // its brackets, or its JSON
	markFrame                   // of another WebAssembly engine
	markDart
	markFold
	markTitle
	markMessage // of another engine
	// markHidden is what could hide any of those, and does not go away in the text's plain form.
	markHidden

	// These count only in pairs, or for a second look.
	markOffset
	markDash
	markEscape
	markDecoration

	allMarks = markOffset - 1
)

// markTexts are found without regard to case. Each stays the same inside a field.
var markTexts = []struct {
	marks
	texts []string
}{
	{markPith, []string{"[pith", "pith_t"}},
	{markFrame, []string{"]:0x", " $f", "m-fun", "m fun"}},
	{markDart, []string{"_kDar", "_id: '", "ons: "}},
	{markFold, []string{"... f"}},
	{markTitle, []string{"m trap", "m exit", "m inte", "m stac"}},
	{markMessage, []string{"rror: ", "ption:"}},
	{markHidden, []string{"\x00", `\u001`, `\u00a`, "%5bpi", ";pith"}},
	{markOffset, []string{"0x"}},
	{markDash, []string{" - "}},
	{markEscape, []string{"%2", "&", "\xa0"}},
	{markDecoration, []string{"\x1b", logline.NoBreakSpace, "&#", "&nb"}},
}

// bits has a bit for each byte of markTexts, for the shift-and search. No text spans both words.
type bits [2]uint64

var markSearch = func() (s struct {
	byByte       [256]bits
	firsts, ends bits
	endsByMark   []bits // like markTexts
}) {
	word, bit := 0, 0
	for _, m := range markTexts {
		var ends bits
		for _, text := range m.texts {
			if bit+len(text) > 64 {
				word, bit = word+1, 0
			}
			s.firsts[word] |= 1 << bit
			for _, c := range []byte(text) {
				s.byByte[byte(unicode.ToLower(rune(c)))][word] |= 1 << bit
				s.byByte[byte(unicode.ToUpper(rune(c)))][word] |= 1 << bit
				bit++
			}
			ends[word] |= 1 << (bit - 1)
		}
		s.endsByMark, s.ends = append(s.endsByMark, ends), bits{s.ends[0] | ends[0], s.ends[1] | ends[1]}
	}
	return s
}()

// searchMarks returns the marks of markTexts that are in text.
func searchMarks(text string) (found marks) {
	var low, high, seenLow, seenHigh uint64
	firstLow, firstHigh := markSearch.firsts[0], markSearch.firsts[1]
	for i := range len(text) {
		b := &markSearch.byByte[text[i]]
		low, high = (low<<1|firstLow)&b[0], (high<<1|firstHigh)&b[1]
		seenLow, seenHigh = seenLow|low, seenHigh|high
	}
	if seenLow&markSearch.ends[0]|seenHigh&markSearch.ends[1] == 0 {
		return 0
	}
	for i, ends := range markSearch.endsByMark {
		if seenLow&ends[0]|seenHigh&ends[1] != 0 {
			found |= markTexts[i].marks
		}
	}
	return found
}

func marksOf(text string) marks {
	m := searchMarks(text)
	if m.has(markDecoration) {
		m |= searchMarks(logline.NewPlain(text).Text)
	}
	return m.paired()
}

func (m marks) paired() marks {
	if m.has(markOffset) && m.has(markDash) {
		m |= markFrame
	}
	if m.has(markOffset|markPith) && m.has(markEscape) {
		m |= markHidden
	}
	return m
}

func (m marks) has(oneOf marks) bool { return m&oneOf != 0 }
