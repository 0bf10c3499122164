package wast

import (
	"fmt"
	"strconv"
	"strings"
)

type nodeKind uint8

const (
	atomNode nodeKind = iota
	stringNode
	listNode
)

// node is an S-expression. Comments and annotations are gone from it.
type node struct {
	kind  nodeKind
	text  string // an atom as written, or the bytes of a string
	items []node
	line  int
}

func atom(text string) node { return node{text: text} }

func (n node) is(word string) bool { return n.kind == atomNode && n.text == word }

// head returns the keyword that begins a list, or "".
func (n node) head() string {
	if len(n.items) == 0 || n.items[0].kind != atomNode {
		return ""
	}
	return n.items[0].text
}

// takeID removes an identifier from the front of items, if one is there.
func takeID(items []node) (id string, rest []node) {
	if len(items) > 0 && items[0].kind == atomNode && strings.HasPrefix(items[0].text, "$") {
		return items[0].text, items[1:]
	}
	return "", items
}

// String spells n on one line. Strings come out in ASCII, as the assembler refuses the confusing
// characters that names.wast is about.
func (n node) String() string {
	var b strings.Builder
	n.write(&b)
	return b.String()
}

func (n node) write(b *strings.Builder) {
	switch n.kind {
	case atomNode:
		b.WriteString(n.text)
	case stringNode:
		b.WriteByte('"')
		for _, c := range []byte(n.text) {
			if c < ' ' || c > '~' || c == '"' || c == '\\' {
				fmt.Fprintf(b, `\%02x`, c)
			} else {
				b.WriteByte(c)
			}
		}
		b.WriteByte('"')
	case listNode:
		b.WriteByte('(')
		for i, item := range n.items {
			if i > 0 {
				b.WriteByte(' ')
			}
			item.write(b)
		}
		b.WriteByte(')')
	}
}

// scanner splits a script into S-expressions.
type scanner struct {
	rest string
	line int
}

func parseNodes(source string) ([]node, error) {
	s := scanner{rest: source, line: 1}
	nodes, err := s.items()
	if err == nil && s.rest != "" {
		err = fmt.Errorf("line %d: unmatched )", s.line)
	}
	return nodes, err
}

func (s *scanner) at(prefix string) bool { return strings.HasPrefix(s.rest, prefix) }

func (s *scanner) advance(n int) {
	s.line += strings.Count(s.rest[:n], "\n")
	s.rest = s.rest[n:]
}

// items reads up to a closing parenthesis or the end.
func (s *scanner) items() ([]node, error) {
	var items []node
	for {
		if err := s.skipSpace(); err != nil || s.rest == "" || s.at(")") {
			return items, err
		}
		isAnnotation := s.at("(@")
		read := s.token
		if s.at("(") {
			read = s.list
		}
		n, err := read()
		if err != nil {
			return nil, err
		}
		if !isAnnotation {
			items = append(items, n)
		}
	}
}

func (s *scanner) list() (node, error) {
	line := s.line
	s.advance(1)
	items, err := s.items()
	if err != nil {
		return node{}, err
	}
	if s.rest == "" {
		return node{}, fmt.Errorf("line %d: unclosed (", line)
	}
	s.advance(1)
	return node{kind: listNode, items: items, line: line}, nil
}

func (s *scanner) skipSpace() error {
	for depth, line := 0, s.line; ; {
		switch {
		case s.rest == "" && depth > 0:
			return fmt.Errorf("line %d: unclosed comment", line)
		case s.at("(;"):
			depth++
			s.advance(2)
		case depth > 0 && s.at(";)"):
			depth--
			s.advance(2)
		case depth > 0 || s.at(" ") || s.at("\t") || s.at("\r") || s.at("\n"):
			s.advance(1)
		case s.at(";;"):
			end := strings.IndexAny(s.rest, "\r\n")
			if end < 0 {
				end = len(s.rest)
			}
			s.advance(end)
		default:
			return nil
		}
	}
}

// token reads a string or an atom. An atom may have strings inside it, as $"a name" does.
func (s *scanner) token() (node, error) {
	end, quoted := 0, false
	for ; end < len(s.rest); end++ {
		c := s.rest[end]
		if quoted && c == '\\' {
			end++
		} else if c == '"' {
			quoted = !quoted
		} else if !quoted && (strings.IndexByte("() \t\r\n", c) >= 0 || strings.HasPrefix(s.rest[end:], ";;")) {
			break
		}
	}
	if quoted {
		return node{}, fmt.Errorf("line %d: unclosed string", s.line)
	}
	n := node{text: s.rest[:end], line: s.line}
	s.advance(end)
	if n.text[0] != '"' || n.text[end-1] != '"' {
		return n, nil
	}
	text, err := unescape(n.text[1 : end-1])
	if err != nil {
		return node{}, fmt.Errorf("line %d: bad escape in %s: %w", n.line, n.text, err)
	}
	return node{kind: stringNode, text: text, line: n.line}, nil
}

func unescape(s string) (string, error) {
	var b strings.Builder
	for {
		plain, rest, found := strings.Cut(s, `\`)
		b.WriteString(plain)
		if !found {
			return b.String(), nil
		}
		var n uint64
		var err error
		if i := strings.IndexByte(`tnr"'\`, rest[0]); i >= 0 {
			b.WriteByte("\t\n\r\"'\\"[i])
			s = rest[1:]
		} else if digits, ok := strings.CutPrefix(rest, "u{"); ok {
			digits, s, _ = strings.Cut(digits, "}")
			n, err = strconv.ParseUint("0x"+digits, 0, 21)
			b.WriteRune(rune(n))
		} else {
			width := min(2, len(rest))
			n, err = strconv.ParseUint(rest[:width], 16, 8)
			b.WriteByte(byte(n))
			s = rest[width:]
		}
		if err != nil {
			return "", err
		}
	}
}
