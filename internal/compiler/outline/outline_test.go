package outline

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

var costs = Costs{Call: 5, Return: 1}

// parse makes a listing with a step of four bytes for each letter. A capital can fault, a digit is a
// call, and a space is a label.
func parse(text string, price uint8) (l Listing) {
	for run := range strings.FieldsSeq(text) {
		for i, c := range []byte(run) {
			s := Step{Price: price, Follows: i > 0, Faults: 'A' <= c && c <= 'Z'}
			if c <= '9' {
				l.Callees = append(l.Callees, ir.Callee(c))
			} else {
				s.Size, l.Code = 4, append(l.Code, strings.Repeat(strings.ToLower(string(c)), 4)...)
			}
			l.Steps = append(l.Steps, s)
		}
	}
	return l
}

func (f Fragment) letters() (text string) {
	for code := range slices.Chunk([]byte(f.Code), 4) {
		text += string(code[0])
	}
	if f.Calls {
		text += string(rune(f.Callee))
	}
	return text
}

func TestWhatIsOutlined(t *testing.T) {
	for _, c := range []struct {
		why, code string
		price     uint8
		want      []string
	}{
		{"a long repeat", "abcd xabcd", 1, []string{"abcd"}},
		{"too few uses to pay for the fragment", "ab ab ab", 1, nil},
		{"enough of them", "ab ab ab ab", 1, []string{"ab"}},
		{"a label inside", "abcd ab cd", 1, nil},
		{"one fault each, wherever", "Abcd abcD", 1, []string{"abcd"}},
		{"two faults", "AbcD abcd", 1, []string{"abc"}},
		{"a call at the end", "abc1 abc1", 1, []string{"abc1"}},
		{"a call after a fault", "aB1 aB1 aB1", 1, nil},
		{"a call in the middle", "a1b a1b", 1, nil},
		{"different calls", "ab1 ab2 ab3", 1, nil},
		{"too dear", "abcd abcd", 12, nil},
		{"a jump is cheaper", "abc1 abc1", 12, []string{"abc1"}},
	} {
		fragments, _ := Choose([]Listing{parse(c.code, c.price)}, costs, nil)
		var got []string
		for _, f := range fragments {
			got = append(got, f.letters())
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %q gives %q, want %q", c.why, c.code, got, c.want)
		}
	}
}

func TestEveryUseStandsForItsStepsAndEveryFragmentPays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOf(rapid.StringOfN(rapid.RuneFrom([]rune("aaaabbbAB1 ")), 0, 200, -1)).Draw(t, "functions")
		var listings []Listing
		for _, text := range texts {
			listings = append(listings, parse(text, 1))
		}
		fragments, uses := Choose(listings, costs, nil)
		saved := make([]int, len(fragments))
		for i, list := range uses {
			text, end := strings.ReplaceAll(texts[i], " ", ""), int32(0)
			for _, u := range list {
				f, run := fragments[u.Fragment], text[u.First:u.Last+1]
				sites := strings.Count(run, "A") + strings.Count(run, "B") + strings.Count(run, "1")
				split := slices.ContainsFunc(listings[i].Steps[u.First+1:u.Last+1], func(s Step) bool { return !s.Follows })
				if u.First < end || f.letters() != strings.ToLower(run) || sites > 1 || split {
					t.Fatalf("%q stands for %+v of %q, after a use that ends at %d", f.letters(), u, texts[i], end)
				}
				end, saved[u.Fragment] = u.Last+1, saved[u.Fragment]+len(f.Code)
				if !f.Calls {
					saved[u.Fragment] -= costs.Call
				}
			}
		}
		for i, f := range fragments {
			if saved[i] <= len(f.Code)+costs.Return {
				t.Fatalf("%q saves only %d bytes", f.letters(), saved[i])
			}
		}
	})
}
