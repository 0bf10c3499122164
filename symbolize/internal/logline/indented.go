package logline

import (
	"bytes"
	"encoding/json"
	"strings"
)

const (
	// maxObjectLines is the most lines that an indented object may have. Those inside a longer one are
	// still found.
	maxObjectLines = 1 << 14
	// maxIndent bounds how often a line is looked at again, for each object around it that is given up.
	maxIndent = 32
)

// A Compactor passes a log's lines on, but puts each indented object of JSON back on one.
type Compactor struct {
	// Line gets each line, and how many of the log's it stands for.
	Line func(text string, count int) error

	held   []string
	indent int
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// Add takes the log's next line.
func (c *Compactor) Add(text string) error {
	if len(c.held) == 0 {
		if !strings.HasSuffix(text, "{") || len(text) > maxIndent || indentOf(text) != len(text)-1 {
			return c.Line(text, 1)
		}
		c.held, c.indent = append(c.held, text), indentOf(text)
		return nil
	}
	c.held = append(c.held, text)
	if len(c.held) < maxObjectLines && (text == "" || indentOf(text) > c.indent) {
		return nil
	}
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(strings.TrimSuffix(strings.Join(c.held, "\n"), ","))) != nil {
		return c.release()
	}
	count := len(c.held)
	c.held = nil
	return c.Line(compact.String(), count)
}

// release gives up on the object that the first of the held lines opens.
func (c *Compactor) release() error {
	held := c.held
	c.held = nil
	err := c.Line(held[0], 1)
	for i := 1; i < len(held) && err == nil; i++ {
		err = c.Add(held[i])
	}
	return err
}

// Flush passes on the lines of an object that the log has not closed.
func (c *Compactor) Flush() (err error) {
	for len(c.held) > 0 && err == nil {
		err = c.release()
	}
	return err
}
