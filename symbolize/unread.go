package symbolize

import (
	"errors"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/pithwasm/pith/internal/traces/syntax"
	"github.com/pithwasm/pith/symbolize/internal/dart"
	"github.com/pithwasm/pith/symbolize/internal/logline"
)

// maxExcerpt is how much of the end of a line is quoted.
const maxExcerpt = 100

// unreadFrames notices the frames that a log has changed too much for them to be read.
type unreadFrames struct {
	broken, encoded, json tally

	// seen is set once the current line has shown a frame, read or not, or a part with brackets.
	seen bool
	// The line before, unless that was seen in it.
	previous string
	marks    marks
}

// remains matches what is left of a frame that was wrapped or cut, and nothing else that a log would have.
var remains = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\[pith:(?:[0-9a-f]{16}|host\b|fiber-boundary|[0-9a-f]*$)|wasm-function\[\d|!<wasm function \d`)
})

// search looks in a plain line for frames other than those among its parts.
func (u *unreadFrames) search(text string, m marks, parts []part, at place) {
	count, from := 0, 0
	for _, p := range parts {
		if p.End > p.Start {
			count, from = count+countRemains(text[from:max(from, p.Start)]), p.End
			u.seen = true
		}
	}
	count += countRemains(text[from:])
	if count > 0 {
		u.broken.add(count, at, excerpt(text))
	} else if from == 0 && m.has(markHidden) {
		if decoded := decode(text); decoded != text {
			count = countFrames(decoded)
			if count > 0 {
				u.encoded.add(count, at, excerpt(decoded))
			}
		}
	}
	u.seen = u.seen || count > 0
}

func countRemains(text string) int {
	if !strings.Contains(text, syntax.FrameTag) && !strings.Contains(text, "wasm-function[") && !strings.Contains(text, "<wasm function ") {
		return 0
	}
	return len(remains().FindAllStringIndex(text, -1))
}

func countFrames(text string) (count int) {
	for line := range logline.Split(text) {
		frames := 0
		for _, p := range findParts(line, allMarks, nil) {
			if p.kind == framePart {
				frames++
			}
		}
		count += max(frames, countRemains(line), strings.Count(line, syntax.JSONStart), len(new(dart.Log).Read(line)))
	}
	return count
}

// decode undoes, well enough to tell that there are frames, what they are not resolved under: UTF-16
// and UTF-32, the no-break spaces of Latin-1, a second escaping for HTML, and that for URLs.
func decode(text string) string {
	text = html.UnescapeString(strings.ReplaceAll(strings.ReplaceAll(text, "\x00", ""), "\xa0", " "))
	if !strings.Contains(text, "%") {
		return text
	}
	words := strings.Split(text, " ")
	for i, word := range words {
		unescape := url.PathUnescape
		if strings.Contains(word, "%") && !strings.Contains(word, "%20") {
			unescape = url.QueryUnescape // which has "+" for a space
		}
		if plain, err := unescape(word); err == nil {
			words[i] = plain
		}
	}
	return strings.Join(words, " ")
}

// endLine looks for a frame that starts in the line before and ends in this one.
func (u *unreadFrames) endLine(text string, m marks, at place) {
	previous, both := u.previous, u.marks|m
	u.previous, u.marks = text, m
	if u.seen {
		u.previous = ""
		return
	}
	if previous == "" || at.line == 1 || both == 0 && !strings.HasPrefix(text, "x") {
		return
	}
	end, start := previous[max(len(previous)-maxExcerpt, 0):], strings.TrimLeft(text[:min(len(text), maxExcerpt)], " \t")
	const longestMark = 6
	left, right := end[max(len(end)-longestMark, 0):], start[:min(len(start), longestMark)]
	if both.has(markOffset) || strings.HasPrefix(start, "x") {
		both |= searchMarks(left + right + left + " " + right)
	}
	if !both.paired().has(markPith | markFrame | markDart) {
		return
	}
	for _, whole := range [...]string{end + start, end + " " + start} {
		if countFrames(whole) > 0 {
			u.broken.add(1, place{at.log, at.line - 1}, excerpt(previous))
			u.previous = ""
			return
		}
	}
}

func excerpt(text string) string {
	text = strings.Join(strings.Fields(text[max(len(text)-maxExcerpt, 0):]), " ")
	return strings.ToValidUTF8(text, "")
}

var errReformatted = errors.New("a trace in JSON must be one line that starts with " + syntax.JSONStart +
	", and this one was reformatted: jq -c '{pith_trace} + .' restores it")

func (u *unreadFrames) addJSON(err error, at place) {
	if !errors.Is(err, errReformatted) {
		err = fmt.Errorf("cannot read a trace in JSON: %w", err)
	}
	u.json.add(1, at, err.Error())
	u.seen = true
}

func (u *unreadFrames) report(j *job) {
	u.broken.report(j, "frame", "seen and not resolved, being wrapped, cut short or in an unknown form; give the log as it was written")
	u.encoded.report(j, "frame", "seen and not resolved, being escaped for a URL, twice for HTML, or in another encoding; convert the log to plain UTF-8")
	u.json.report(j, "trace", "seen and not resolved")
}
