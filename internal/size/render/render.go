// Package render writes size reports as text, Markdown, JSON, CSV, HTML or a pprof profile.
//
// Names come from untrusted modules. Each format escapes them so that a terminal, a spreadsheet or
// a browser shows them and does not act on them.
package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/internal/size/page"
	"github.com/pithwasm/pith/internal/size/report"
)

// Format is a way to write a report.
type Format struct {
	Name       string
	extensions []string
	Write      func(io.Writer, *report.Report) error
	// IsText is set for the formats that people read from top to bottom, whose lists are short by default.
	IsText bool
	// TreeKeys is set if it draws the report's Tree, and so wants every row. They are its default
	// keys, and give every byte a place.
	TreeKeys []report.Key
	IsBinary bool
}

var formats = []Format{
	{Name: "text", Write: writeText, IsText: true},
	{Name: "markdown", extensions: []string{".md", ".markdown"}, Write: writeMarkdown, IsText: true},
	{Name: "json", extensions: []string{".json"}, Write: writeJSON},
	{Name: "csv", extensions: []string{".csv"}, Write: writeCSV},
	{Name: "html", extensions: []string{".html", ".htm"}, Write: page.Write, TreeKeys: []report.Key{report.ByCategory, report.ByPackage, report.ByItem}},
	{
		Name: "pprof", extensions: []string{".pprof", ".prof", ".gz"}, Write: writeProfile, IsBinary: true,
		TreeKeys: []report.Key{report.BySection, report.ByPackage, report.ByItem},
	},
}

// Formats lists the names of the formats.
func Formats() []string {
	var names []string
	for _, f := range formats {
		names = append(names, f.Name)
	}
	return names
}

// Choose returns the format with a name or, if that is empty, the one for the extension of path.
func Choose(name, path string) (Format, error) {
	for _, f := range formats {
		if f.Name == name || name == "" && slices.Contains(f.extensions, strings.ToLower(filepath.Ext(path))) {
			return f, nil
		}
	}
	if name != "" {
		return Format{}, fmt.Errorf("there is no format %q: choose from %s", name, strings.Join(Formats(), ", "))
	}
	return formats[0], nil
}

// writeJSON keeps names exact.
func writeJSON(w io.Writer, r *report.Report) error {
	var encoded bytes.Buffer
	e := json.NewEncoder(&encoded)
	e.SetEscapeHTML(false)
	e.SetIndent("", " ")
	if err := e.Encode(r); err != nil {
		return err
	}
	_, err := w.Write(printable.JSON(encoded.Bytes()))
	return err
}
