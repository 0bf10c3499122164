// Package page writes a size report as one HTML file that works offline: a treemap, a table and a
// panel of details, which its scripts draw from the report's tree.
//
// Names reach the page only as JSON, and the scripts put them only in text nodes. The page's
// content security policy lets it run nothing but those scripts, and load nothing at all.
package page

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/internal/size/report"
)

//go:embed *.html *.css *.js
var files embed.FS

// scripts are joined into one, each after those that it uses.
var scripts = []string{"text.js", "tree.js", "chains.js", "address.js", "treemap.js", "table.js", "details.js", "page.js"}

// content is what the templates read.
type content struct {
	Title, ScriptHash string
	Style             template.CSS
	Script            template.JS
	// Note says what the report cannot show.
	Note string
	// Compressed gives the compressed size of what the page shows, if that is whole images.
	Compressed string
	Data       *data
	Options    []option
}

// Write writes the page of a report.
func Write(w io.Writer, r *report.Report) error {
	t, err := template.New("").Funcs(template.FuncMap{"number": number}).ParseFS(files, "*.html")
	if err != nil {
		return err
	}
	style, err := join("page.css")
	if err != nil {
		return err
	}
	tree := r.Tree()
	c := content{Title: printable.String(tree.Name), Style: template.CSS(style), Note: note(r), Compressed: compressed(r)}
	if r.Kind == report.KindOptions {
		c.Options = options(r.Options)
		return t.ExecuteTemplate(w, "options.html", c)
	}
	script, err := join(scripts...)
	if err != nil {
		return err
	}
	script = `"use strict";` + "\n" + script
	hash := sha256.Sum256([]byte(script))
	c.Script, c.ScriptHash, c.Data = template.JS(script), base64.StdEncoding.EncodeToString(hash[:]), newData(r, tree)
	return t.ExecuteTemplate(w, "page.html", c)
}

func join(names ...string) (string, error) {
	var texts []string
	for _, name := range names {
		b, err := files.ReadFile(name)
		if err != nil {
			return "", err
		}
		texts = append(texts, string(b))
	}
	// A browser turns CRLF into LF before it hashes a script.
	return strings.ReplaceAll(strings.Join(texts, "\n"), "\r\n", "\n"), nil
}

func number(n int) string {
	return humanize.Comma(int64(n))
}

func compressed(r *report.Report) string {
	switch d := r.Diff; {
	case d != nil:
		sign := [...]string{"−", "", "+"}[1+cmp.Compare(d.CompressedDelta, 0)]
		return fmt.Sprintf("%s → %s compressed (%s%s)",
			number(d.OldCompressedBytes), number(d.CompressedBytes), sign, number(max(d.CompressedDelta, -d.CompressedDelta)))
	case r.Kind == report.KindSize:
		return number(cmp.Or(r.Total, &r.Images[0].Contents).CompressedBytes) + " compressed"
	}
	return ""
}

func note(r *report.Report) string {
	var paths []string
	for _, img := range r.Images {
		if !img.HasDebugFile {
			paths = append(paths, printable.String(img.File))
		}
	}
	if len(paths) == 0 {
		return ""
	}
	whose := "its code"
	if r.Kind == report.KindDiff {
		whose = "the code of both images"
	} else if len(paths) > 1 {
		whose = "their code"
	}
	return "No debug file was found for " + strings.Join(paths, ", ") + ", so " + whose +
		" is not divided into functions. Give it with -d, or give the .wasm in place of the image."
}

// option is a line of the page of options. They are alternatives, so that page has no treemap and
// no total.
type option struct {
	report.Option
	// Growth is the cost as a percentage of the image, and Bar as one of the largest cost.
	Growth, Bar float64
}

func options(all []report.Option) []option {
	largest := 1
	for _, o := range all {
		largest = max(largest, o.Cost)
	}
	var list []option
	for _, o := range all {
		list = append(list, option{o, 100 * float64(o.Cost) / float64(all[0].Bytes), 100 * float64(max(o.Cost, 0)) / float64(largest)})
	}
	return list
}
