package size

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
)

// markupNames would each make Markdown act. All have the word "evil".
var markupNames = []string{
	"evil|a||b", "evil`a``b", "`evil`", "```evil", `evil\`, `evil\|a\\|b`, "evil`|`<b>a</b>", " evil ", "@evil #1 :smile: $a$",
	"[evil](http://localhost/) ![a](b) www.example.com", "**evil** ~~a~~ &amp;", "</code></table><img src=evil>", "evil\n\n# heading\n| a |",
}

// shownAs has the names that cannot be shown as they are in a table.
var shownAs = map[string]string{`evil\|a\\|b`: `evil\x5c|a\\x5c|b`, "evil\n\n# heading\n| a |": `evil\n\n# heading\n| a |`}

// rendered returns a report as GitHub's parser reads it, with raw HTML let through.
func (f *folder) rendered(args ...string) string {
	f.size(append(slices.Clone(args), "-o", "report.md")...)
	return f.run(testenv.Tool(f, "cmark-gfm"), "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough", "report.md")
}

func TestNamesStayTextInMarkdown(t *testing.T) {
	testenv.Tool(t, "cmark-gfm")
	f := newFolder(t)
	var fields string
	for i, name := range markupNames {
		var quoted string
		for _, c := range []byte(name) {
			quoted += fmt.Sprintf(`\%02x`, c)
		}
		fields += fmt.Sprintf(`(func (@name "%s") %s (call %d)) (data (@name "%[1]s") (i32.const %[4]d) "%[5]s")`,
			quoted, work(i/2, 0), (i+1)%len(markupNames), 200*i, strings.Repeat(quoted, 8))
	}
	const file = "@evil`*a*"
	f.build(file, fields+`(export "<evil>" (func 0))`)
	f.build("empty", "")

	code, tag := regexp.MustCompile(`<code>([^<]*)</code>`), regexp.MustCompile(`<(\w+)`)
	for _, args := range append(everyReport, []string{"why", "app.pith", fmt.Sprint(len(markupNames) - 1)}) {
		args = slices.Clone(args)
		args[slices.Index(args, "app.pith")] = file + ".pith"
		page := f.rendered(args...)
		outside := code.ReplaceAllString(page, "")
		if strings.Contains(outside, "evil") || strings.ContainsAny(outside, "`|") {
			t.Errorf("%q has a name outside code, or a table that is none:\n%s", args, page)
		}
		for _, m := range tag.FindAllStringSubmatch(outside, -1) {
			if !slices.Contains(strings.Fields("p ul li table thead tbody tr th td"), m[1]) {
				t.Errorf("%q has the element %s", args, m[1])
			}
		}
	}

	var shown []string
	for _, m := range code.FindAllStringSubmatch(f.rendered("why", file+".pith", "0", "--top", "0"), -1) {
		shown = append(shown, html.UnescapeString(m[1]))
	}
	for _, name := range markupNames {
		if escaped, ok := shownAs[name]; ok {
			name = escaped
		}
		if !slices.Contains(shown, name) {
			t.Errorf("%q is not among %q", name, shown)
		}
	}
}

func TestMarkdownFitsInAComment(t *testing.T) {
	const functions, limit = 600, 60_000
	f := newFolder(t)
	var fields string
	for i := range functions {
		fields += fmt.Sprintf(`(func (@name "start%s%dend") (export "%[2]d") (result i32) i32.const %[2]d)`, strings.Repeat("é", 1000), i)
	}
	f.build("app", fields)

	out := f.size("app.pith", "--by", "function", "--top", "0", "--format", "markdown")
	rows := len(regexp.MustCompile(`(?m)starté+…é+\d+end .* \|$`).FindAllString(out, -1))
	if len(out) > limit || len(out) < limit-1000 {
		t.Errorf("the report has %d bytes", len(out))
	}
	if want := fmt.Sprintf("comment: %d more.", functions+1-rows); !strings.Contains(out, want) { // with the row for all else
		t.Errorf("%d rows are shown, but not %q", rows, want)
	}

	out = f.size(append(slices.Repeat([]string{"app.pith"}, 120), "--by", "function", "--format", "markdown")...)
	if len(out) > limit || !strings.HasSuffix(out, "does not fit in a comment.*\n") {
		t.Errorf("the report of many images has %d bytes, and ends in %q", len(out), out[len(out)-100:])
	}
}
