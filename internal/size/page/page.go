// Package page writes a size report as one HTML file that works offline: a treemap, a table and a
// panel of details, which its scripts draw from the report's tree.
//
// Names reach the page only as JSON, and the scripts put them only in text nodes. The page's
// content security policy lets it run nothing but those scripts, and load nothing at all.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"

	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/internal/size"
	"github.com/pithwasm/pith/internal/size/report"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed tree.js
	treeScript string
	//go:embed treemap.js
	treemapScript string
	//go:embed panels.js
	panelsScript string
	//go:embed page.js
	pageScript string
)

// data is what the scripts read. Its keys are short because a large program has 100,000 of each.
type data struct {
	IsDiff bool `json:"isDiff"`
	// Nodes has the rows, each after its parent.
	Nodes []node     `json:"nodes"`
	Funcs []function `json:"funcs"`

	numbers map[*size.Func]int
}

type node struct {
	Parent int    `json:"p"`
	Kind   string `json:"k"`
	// Name is left out if it is that of Func.
	Name     *string `json:"n,omitempty"`
	Bytes    int     `json:"b"`
	OldBytes int     `json:"o,omitempty"`
	Count    int     `json:"c,omitempty"`
	Detail   string  `json:"d,omitempty"`
	// Func counts from one, as does a function's Caller.
	Func int `json:"f,omitempty"`
}

type function struct {
	Name      string      `json:"n"`
	Index     int         `json:"i"`
	Signature string      `json:"s"`
	Flags     []size.Flag `json:"g,omitempty"`
	// Sizes are wasm, code, constants, patched sites, frame table, GC table, unwind and retained.
	Sizes  [8]int `json:"z"`
	Caller int    `json:"v,omitempty"`
	Root   string `json:"r,omitempty"`
}

// Write writes the page of a report.
func Write(w io.Writer, r *report.Report) error {
	tree := r.Tree()
	d := &data{IsDiff: r.Diff != nil, Funcs: []function{}, numbers: map[*size.Func]int{}}
	d.addRow(tree, -1)
	// A browser turns CRLF into LF before it hashes a script.
	script := strings.ReplaceAll(`"use strict";`+"\n"+treeScript+treemapScript+panelsScript+pageScript, "\r\n", "\n")
	hash := sha256.Sum256([]byte(script))
	t, err := template.New("page").Parse(markup)
	if err != nil {
		return err
	}
	return t.Execute(w, struct {
		Title, ScriptHash string
		Style             template.CSS
		Script            template.JS
		Data              *data
	}{printable.String(tree.Name), base64.StdEncoding.EncodeToString(hash[:]), template.CSS(style), template.JS(script), d})
}

func (d *data) addRow(row *report.Row, parent int) {
	n := node{Parent: parent, Kind: row.Kind, Bytes: row.Bytes, Count: row.Functions, Detail: printable.String(row.Detail), Func: d.number(row.Func)}
	if row.Func == nil || row.Name != row.Func.Name {
		n.Name = new(printable.String(row.Name))
	}
	if row.Change != nil {
		n.OldBytes = row.OldBytes
	}
	self := len(d.Nodes)
	d.Nodes = append(d.Nodes, n)
	for _, child := range row.Rows {
		d.addRow(child, self)
	}
}

// number adds a function, with those of its chain, and returns its number.
func (d *data) number(start *size.Func) int {
	for f := start; f != nil && d.numbers[f] == 0; f = f.Caller {
		out := function{
			Name: printable.String(f.Name), Index: f.Index, Signature: printable.String(f.Detail), Flags: f.Flags,
			Sizes: [...]int{f.WasmBytes, f.CodeBytes, f.ConstantBytes, f.PatchedSites, f.FrameTableBytes, f.GCTableBytes, f.UnwindBytes, f.RetainedBytes},
		}
		d.numbers[f] = len(d.Funcs) + 1
		if f.Caller == nil && f.Root != nil {
			out.Root = printable.String(f.Root.String())
		} else if out.Caller = d.numbers[f.Caller]; f.Caller != nil && out.Caller == 0 {
			out.Caller = d.numbers[f] + 1 // it comes next
		}
		d.Funcs = append(d.Funcs, out)
	}
	return d.numbers[start]
}
