package wat

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pithwasm/pith/internal/wat/sexpr"
)

// list is the part of an S-expression that is still to be read. A method that does not find what it
// must panics with a syntaxError.
type list struct {
	items []sexpr.Node
	line  int // of the last item read
}

type syntaxError struct{ error }

func (l *list) fail(format string, args ...any) {
	panic(syntaxError{fmt.Errorf("line %d: %w", l.line, fmt.Errorf(format, args...))})
}

// expected fails at the next item.
func (l *list) expected(what string) {
	if !l.more() {
		l.fail("expected %s, found )", what)
	}
	l.fail("expected %s, found %.40v", what, l.next())
}

func (l *list) more() bool { return len(l.items) > 0 }

func (l *list) end() {
	if l.more() {
		l.expected(")")
	}
}

// peek returns the item after the next n. Past the end, that is an empty list.
func (l *list) peek(n int) sexpr.Node {
	if n >= len(l.items) {
		return sexpr.Node{Kind: sexpr.List}
	}
	return l.items[n]
}

func (l *list) next() sexpr.Node {
	n := l.items[0]
	l.items, l.line = l.items[1:], n.Line
	return n
}

// word reads a keyword, if it is next.
func (l *list) word(keyword string) bool {
	found := l.peek(0).Is(keyword)
	if found {
		l.next()
	}
	return found
}

// sub reads a list that begins with a keyword, and returns the rest of that list, or nil.
func (l *list) sub(keyword string) *list {
	if l.peek(0).Head() != keyword {
		return nil
	}
	_, rest := l.form("a list")
	return rest
}

// form reads a list that begins with any keyword.
func (l *list) form(what string) (keyword string, rest *list) {
	if l.peek(0).Head() == "" {
		l.expected(what)
	}
	n := l.next()
	return n.Head(), &list{n.Items[1:], n.Line}
}

// until reads the items before the first that stop accepts.
func (l *list) until(stop func(sexpr.Node) bool) *list {
	n := slices.IndexFunc(l.items, stop)
	if n < 0 {
		n = len(l.items)
	}
	before := &list{l.items[:n], l.line}
	l.items = l.items[n:]
	return before
}

func (l *list) atom(what string) string {
	if l.peek(0).Kind != sexpr.Atom {
		l.expected(what)
	}
	return l.next().Text
}

func (l *list) quoted() string {
	if l.peek(0).Kind != sexpr.String {
		l.expected("a string")
	}
	return l.next().Text
}

// name reads a string that must be text.
func (l *list) name() string {
	s := l.quoted()
	if !utf8.ValidString(s) {
		l.fail("the name %q is not UTF-8", s)
	}
	return s
}

// contents joins the strings up to the end.
func (l *list) contents() []byte {
	var b []byte
	for l.more() {
		b = append(b, l.quoted()...)
	}
	return b
}

func isNumber(n sexpr.Node) bool { return n.Kind == sexpr.Atom && n.Text[0] >= '0' && n.Text[0] <= '9' }
func isID(n sexpr.Node) bool     { return n.Kind == sexpr.Atom && n.Text[0] == '$' }
func isIndex(n sexpr.Node) bool  { return isNumber(n) || isID(n) }

func (l *list) unsigned(bits int) uint64 { return l.parseUnsigned(l.atom("a number"), bits) }

func (l *list) parseUnsigned(text string, bits int) uint64 {
	n, err := sexpr.Unsigned(text, bits)
	if err != nil {
		l.fail("bad number %s: %w", text, err)
	}
	return n
}

// setting reads a word such as offset=8, if it is next.
func (l *list) setting(prefix string, otherwise uint64) uint64 {
	if n := l.peek(0); n.Kind != sexpr.Atom || !strings.HasPrefix(n.Text, prefix) {
		return otherwise
	}
	return l.parseUnsigned(l.next().Text[len(prefix):], 64)
}

// id reads an identifier, if one is next, and returns it without its $ and any quotes.
func (l *list) id() string {
	if !isID(l.peek(0)) {
		return ""
	}
	n := l.next()
	id, ok := n.ID()
	if !ok {
		l.fail("bad identifier %v", n)
	}
	return id
}

// binding is what the text calls a thing, and what the name section does. Either may be empty.
type binding struct{ id, name string }

func (l *list) binding() binding {
	id := l.id()
	annotation := l.sub("@name")
	if annotation == nil {
		return binding{id, id}
	}
	name := annotation.name()
	annotation.end()
	return binding{id, name}
}
