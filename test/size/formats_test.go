package size

import (
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
)

// hostileNames would each make a browser, a spreadsheet or a terminal act.
var hostileNames = []string{
	`</script><img src=x onerror="document.title='owned'">`,
	`<!--<script>`,
	`=HYPERLINK("x")`,
	`+1;@SUM(1)`,
	" -2",
	"\tred\x1b[31m\r\nforged\u009b2J\u202e",
}

func (f *folder) buildHostile() {
	var fields []string
	var rest string
	for i, name := range hostileNames {
		var quoted string
		for _, c := range []byte(name) {
			quoted += fmt.Sprintf(`\%02x`, c)
		}
		fields = append(fields, quoted, work(i/2, 0))
		rest += fmt.Sprintf(`(export "%s" (func %d)) (data (@name "%[1]s") (i32.const %[3]d) "%[4]s")`, quoted, i, 100*i, noise(1, 64))
	}
	f.build("app", exported(fields...)+rest)
	f.build("empty", "")
}

var everyReport = [][]string{
	{"app.pith"},
	{"app.pith", "empty.pith", "--by", "section,package,generic,inlined,item"},
	{"why", "app.pith", "5"},
	{"why", "app.pith"},
	{"diff", "empty.pith", "app.pith"},
	{"duplicates", "app.pith"},
	{"options", "app.pith"},
}

func TestNamesStayTextInEveryReport(t *testing.T) {
	f := newFolder(t)
	f.buildHostile()
	formula := regexp.MustCompile(`(^|;)\s*([=+@]|-\D|-\d+\D)`)
	for _, args := range everyReport {
		for _, format := range []string{"text", "markdown", "json", "csv", "html"} {
			out := f.size(append(slices.Clone(args), "--format", format)...)
			if i := strings.IndexAny(out, "\x1b\r\u009b\u202e"); i >= 0 || strings.Contains(out, "\nforged") {
				t.Errorf("%s of %q has a control character, at %d", format, args, i)
			}
			if format == "html" && (strings.Contains(out, "<img") || strings.Contains(out, "<!--")) {
				t.Errorf("the page of %q has markup from a name", args)
			}
			if format != "csv" {
				continue
			}
			for _, cell := range slices.Concat(must(csv.NewReader(strings.NewReader(out)).ReadAll())...) {
				if formula.MatchString(cell) || cell == hostileNames[4] {
					t.Errorf("the CSV of %q has the cell %q", args, cell)
				}
			}
		}
	}
	f.equal("the names in JSON", names(f.report("app.pith", "--by", "function", "--sort", "index").Images[0].Rows), hostileNames)
}

func TestAColumnOfTheCSVAddsUp(t *testing.T) {
	f := newFolder(t)
	f.build("app", shop)
	lines := must(csv.NewReader(strings.NewReader(f.size("app.pith", "--by", "section,data,function", "--format", "csv"))).ReadAll())
	f.equal("headings", lines[0][:6], "[image section data function kind bytes]")
	sum, paths := 0, map[string]bool{}
	for _, line := range lines[1:] {
		sum, paths[strings.Join(line[1:4], "/")] = sum+must(strconv.Atoi(line[5])), true
	}
	f.equal("bytes", sum, f.fileSize("app.pith"))
	f.equal("cells in their columns", []bool{paths["code//main"], paths["data/greeting/"], paths["headers//"]}, "[true true true]")
}

func TestPprofOpensEveryReport(t *testing.T) {
	testenv.Slow(t)
	f := newFolder(t)
	top := func(args ...string) string {
		f.size(append(args, "-o", "size.pprof")...)
		return f.run("go", "tool", "pprof", "-top", "-unit=B", "-nodefraction=0", "size.pprof")
	}
	f.buildHostile()
	for _, args := range everyReport {
		if out := top(slices.Clone(args)...); strings.ContainsAny(out, "\x1b\r\u009b") {
			t.Errorf("pprof prints a control character for %q", args)
		}
	}
	f.build("app", shop)
	out, deep := top("app.pith"), f.find(f.report("app.pith", "--by", "function").Images[0].Rows, "deep")
	for _, pattern := range []string{fmt.Sprintf(`of %dB total`, f.fileSize("app.pith")), fmt.Sprintf(`(?m)^ *%dB .* deep$`, deep.Bytes)} {
		if !regexp.MustCompile(pattern).MatchString(out) {
			t.Errorf("%s is not in\n%s", pattern, out)
		}
	}
}
