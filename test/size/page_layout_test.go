package size

import (
	"fmt"
	"strings"
)

// These steps of TestPage look at where things are, in windows of several widths.

var widths = []int64{wide, 900, 600, 380}

// cutOff lists the elements that do not show all their text, or that are not wholly in the window's width.
func (b *browser) cutOff(selector string) []string {
	return evaluate[[]string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => {
		const range = new Range();
		range.selectNodeContents(e);
		const text = range.getBoundingClientRect(), box = (e.closest(".tile") ?? e).getBoundingClientRect();
		return e.checkVisibility() && e.textContent && (text.left < box.left - 1 || text.right > Math.min(box.right + 1, innerWidth));
	}).map(e => e.textContent)`, selector))
}

func readNamesAndNumbers(b *browser) {
	const goPath = "github.com/example/a/rather/long/path/internal/parser."
	const vector = "std::__2::vector<std::__2::basic_string<char, std::__2::char_traits<char>>, std::__2::allocator<int>>"
	cases := []struct{ name, kept string }{
		{goPath + "(*parser).visitExprInOut", "(*parser).visitExprInOut"},
		{goPath + "(*parser).parseStatement", "(*parser).parseStatement"},
		{"core::ptr::drop_in_place<regex_syntax::ast::parse::a::long::path::Group>", "Group>"},
		{"<regex::exec::ExecNoSync as regex::re_trait::RegularExpression>::captures_at", "ExecNoSync"},
		{vector + "::push_back(" + vector + " const&)", "::push_back("},
		{strings.Repeat("界", 60) + "_end", "_end"},
	}
	var fields []string
	for i, c := range cases {
		fields = append(fields, c.name, work(60-10*i, 0))
	}
	const eightDigits = 10_100_000
	b.build("long", exported(fields...)+`(data $big "`+strings.Repeat("x", eightDigits)+`")`+`(func (export "init") (data.drop $big) (memory.init $big (i32.const 0) (i32.const 0) (i32.const 0)))`)
	defer b.resize(wide)
	for _, args := range [][]string{{"long.pith"}, {"diff", "shop.pith", "long.pith"}} {
		b.open(args...)
		b.click(list("items"))
		for _, width := range widths {
			b.resize(width)
			what := fmt.Sprintf("at %d pixels, %q", width, args)
			if first := b.texts("#rows tr:first-child td:not([hidden])"); !strings.Contains(fmt.Sprint(first), "10,100,0") {
				b.Errorf("%s has the row %q", what, first)
			}
			b.equal(what+" cuts off", b.cutOff("td, th, dd, #total, #compressed, #lists button, .tile b, .tile small"), "[]")
			for _, c := range cases {
				if shown := b.texts(rowOf(c.name))[0]; !strings.Contains(shown, c.kept) {
					b.Errorf("%s shows %s as %s", what, c.name, shown)
				}
			}
		}
	}
}

func clickWithoutMoving(b *browser) {
	places := func() []string {
		return evaluate[[]string](b, `[...document.querySelectorAll("#map, #scroller, #rows tr:first-child, #search")].map(e => JSON.stringify(e.getBoundingClientRect()))`)
	}
	defer b.resize(wide)
	b.open("diff", "old.pith", "new.pith")
	for _, width := range widths[1:] {
		b.resize(width)
		b.load()
		before := places()
		for _, act := range []func(){
			func() { b.click(rowOf("lib::goes")) },
			func() { b.search("s") },
			func() { b.click(tile("functions")) },
		} {
			act()
			b.equal(fmt.Sprintf("at %d pixels, places in %s", width, b.fragment()), places(), before)
		}
		b.expect(crumbs, "old.pith → new.pith", "functions")
		b.equal(fmt.Sprintf("at %d pixels, what is cut off", width), b.cutOff(crumbs+", #legend > *"), "[]")
		b.click(crumbs)
		b.expect(crumbs, "old.pith → new.pith")
	}
}
