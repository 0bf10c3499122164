package inspect

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/pithwasm/pith/internal/printable"
)

// WriteJSON writes what Summarize does and a little more, in the shape that docs/inspect-json.md gives.
func (f *File) WriteJSON(out io.Writer) error {
	s, err := f.summary()
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	e := json.NewEncoder(&encoded)
	e.SetEscapeHTML(false)
	e.SetIndent("", " ")
	if err := e.Encode(s); err != nil {
		return err
	}
	_, err = out.Write(printable.JSON(encoded.Bytes()))
	return err
}
