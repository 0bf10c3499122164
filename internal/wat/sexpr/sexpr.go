// Package sexpr reads the tokens and lists that the WebAssembly text format and its test scripts are made of.
package sexpr

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Kind tells nodes apart.
type Kind uint8

// The kinds of node.
const (
	Atom Kind = iota
	String
	List
)

// Node is an S-expression. Comments are gone from it, and so are annotations other than @name and @custom.
type Node struct {
	Kind  Kind
	Text  string // an atom as written, or the bytes of a string
	Items []Node
	Line  int
}

// Is reports whether n is the given atom.
func (n Node) Is(word string) bool { return n.Kind == Atom && n.Text == word }

// Head returns the keyword that begins a list, or "".
func (n Node) Head() string {
	if len(n.Items) == 0 || n.Items[0].Kind != Atom {
		return ""
	}
	return n.Items[0].Text
}

// ID returns the name in a well-formed identifier: f for both $f and $"f".
func (n Node) ID() (name string, ok bool) {
	name, ok = strings.CutPrefix(n.Text, "$")
	if n.Kind != Atom || !ok || name == "" {
		return "", false
	}
	if name[0] != '"' {
		return name, !strings.ContainsAny(name, `",;[]{}`)
	}
	name, err := unquote(name)
	return name, err == nil && name != "" && utf8.ValidString(name)
}

// String spells n on one line, in ASCII.
func (n Node) String() string {
	var b strings.Builder
	n.write(&b)
	return b.String()
}

func (n Node) write(b *strings.Builder) {
	switch n.Kind {
	case Atom:
		b.WriteString(n.Text)
	case String:
		b.WriteByte('"')
		for _, c := range []byte(n.Text) {
			if c < ' ' || c > '~' || c == '"' || c == '\\' {
				fmt.Fprintf(b, `\%02x`, c)
			} else {
				b.WriteByte(c)
			}
		}
		b.WriteByte('"')
	case List:
		b.WriteByte('(')
		for i, item := range n.Items {
			if i > 0 {
				b.WriteByte(' ')
			}
			item.write(b)
		}
		b.WriteByte(')')
	}
}

// scanner splits text into S-expressions.
type scanner struct {
	rest string
	line int
}

// Parse reads all the S-expressions in source.
func Parse(source string) ([]Node, error) {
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
func (s *scanner) items() ([]Node, error) {
	var items []Node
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
		if !isAnnotation || n.Head() == "@name" || n.Head() == "@custom" {
			items = append(items, n)
		}
	}
}

func (s *scanner) list() (Node, error) {
	line := s.line
	s.advance(1)
	items, err := s.items()
	if err != nil {
		return Node{}, err
	}
	if s.rest == "" {
		return Node{}, fmt.Errorf("line %d: unclosed (", line)
	}
	s.advance(1)
	return Node{Kind: List, Items: items, Line: line}, nil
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
func (s *scanner) token() (Node, error) {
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
		return Node{}, fmt.Errorf("line %d: unclosed string", s.line)
	}
	n := Node{Text: s.rest[:end], Line: s.line}
	s.advance(end)
	if n.Text[0] != '"' || n.Text[end-1] != '"' {
		return n, nil
	}
	text, err := unquote(n.Text)
	if err != nil {
		return Node{}, fmt.Errorf("line %d: bad string %.40q: %w", n.Line, n.Text, err)
	}
	return Node{Kind: String, Text: text, Line: n.Line}, nil
}

// unquote is for a token that begins with a quotation mark.
func unquote(token string) (string, error) {
	s := token[1 : len(token)-1]
	var b strings.Builder
	for {
		plain, rest, found := strings.Cut(s, `\`)
		if strings.ContainsFunc(plain, needsEscape) {
			return "", errors.New("a quotation mark or control character needs an escape")
		}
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
			return "", fmt.Errorf("bad escape: %w", err)
		}
	}
}

func needsEscape(r rune) bool { return r < ' ' || r == '"' || r == 0x7f }
