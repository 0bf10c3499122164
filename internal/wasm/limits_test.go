package wasm

import (
	"strconv"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
)

func TestLimits(t *testing.T) {
	testenv.Slow(t)
	types := func(list ...string) string { return header + section(sectionType, vector(list...)) }
	i32s := func(n int) string { return sized(strings.Repeat("\x7f", n)) }
	many := func(id SectionID, n int, entry string) string { return section(id, leb(n)+strings.Repeat(entry, n)) }
	each := func(id SectionID, entry string) func(n int) string {
		return func(n int) string { return types(emptyFuncType) + many(id, n, entry) }
	}
	// withFunc has one function, whose type is the first.
	withFunc := func(types, between, body string) string {
		return types + many(sectionFunction, 1, "\x00") + between + many(SectionCode, 1, sized(body))
	}
	for name, c := range map[string]struct {
		limit  int
		module func(n int) string
	}{
		"types":            {MaxTypes, func(n int) string { return header + many(sectionType, n, emptyFuncType) }},
		"imports":          {MaxImports, each(sectionImport, "\x00\x00\x00\x00")},
		"tables":           {MaxTables, each(sectionTable, "\x70\x00\x00")},
		"memories":         {MaxMemories, each(sectionMemory, "\x00\x00")},
		"tags":             {MaxTags, each(sectionTag, "\x00\x00")},
		"globals":          {MaxGlobals, each(sectionGlobal, "\x7f\x00\x41\x00\x0b")},
		"element segments": {MaxElems, each(sectionElement, "\x01\x00\x00")},
		"data segments":    {MaxDatas, each(sectionData, "\x01\x00")},
		"exports": {MaxExports, func(n int) string {
			list := make([]string, n)
			for i := range list {
				list[i] = sized(strconv.Itoa(i)) + "\x00\x00"
			}
			return withFunc(types(emptyFuncType), section(sectionExport, vector(list...)), "\x00\x0b")
		}},
		"elements": {MaxElemItems, func(n int) string {
			return withFunc(types(emptyFuncType), many(sectionElement, 1, "\x01\x00"+sized(strings.Repeat("\x00", n))), "\x00\x0b")
		}},
		"bytes in one function": {MaxBodySize, func(n int) string { return oneFunc("\x00" + strings.Repeat("\x01", n-2) + "\x0b") }},
		"operands": {MaxFixedArray, func(n int) string {
			return withFunc(types(emptyFuncType, "\x5e\x7f\x00"), "", "\x00"+strings.Repeat("\x41\x00", n)+"\xfb\x08\x01"+leb(n)+"\x1a\x0b")
		}},
		// The function's own results imply 500 values, as do each call and the return.
		"values": {MaxImpliedValues, func(n int) string {
			return withFunc(types("\x60\x00"+i32s(501)), "", "\x01"+leb(n%500)+"\x7f"+strings.Repeat("\x10\x00", n/500-2)+"\x0f\x0b")
		}},
		"parameters": {MaxParams, func(n int) string { return types("\x60" + i32s(n) + "\x00") }},
		"results":    {MaxResults, func(n int) string { return types("\x60\x00" + i32s(n)) }},
		"fields":     {MaxFields, func(n int) string { return types("\x5f" + leb(n) + strings.Repeat("\x7f\x00", n)) }},
		"locals": {MaxLocals, func(n int) string {
			return oneFunc(vector(leb(n-1)+"\x7f", "\x01\x7e") + "\x20" + leb(n-2) + "\xac\x21" + leb(n-1) + "\x0b")
		}},
		"levels": {MaxSubtypeDepth, func(n int) string {
			chain := []string{"\x50\x00\x5f\x00"}
			for i := range n {
				chain = append(chain, "\x50\x01"+leb(i)+"\x5f\x00")
			}
			return types(chain...)
		}},
		"functions": {MaxFuncs, func(n int) string {
			return types(emptyFuncType) + section(sectionImport, vector("\x00\x00\x00\x00")) +
				section(sectionFunction, sized(strings.Repeat("\x00", n-1))) +
				section(SectionCode, leb(n-1)+strings.Repeat("\x02\x00\x0b", n-1))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if err := check(c.module(c.limit)); err != nil {
				t.Errorf("at the limit: %v", err)
			}
			err := check(c.module(c.limit + 1))
			if err == nil || !strings.Contains(err.Error(), "too many "+name) || !strings.Contains(err.Error(), strconv.Itoa(c.limit)) {
				t.Errorf("past the limit: got %v", err)
			}
		})
	}
}

func TestAFileThatIsTooLarge(t *testing.T) {
	testenv.Slow(t)
	size := int64(MaxModuleSize) + 1
	file := make([]byte, size) // of which only the first page is ever touched
	copy(file, header)
	if _, err := Decode(file); err == nil || !strings.Contains(err.Error(), "at most 2147483647 bytes") {
		t.Errorf("got %v", err)
	}
}

func TestDeepNesting(t *testing.T) {
	const depth = 500_000
	body := strings.Repeat("\x02\x40", depth) + strings.Repeat("\x0c"+leb(depth), depth) + strings.Repeat("\x0b", depth+1)
	if err := check(oneFunc("\x00" + body)); err != nil {
		t.Error(err)
	}
}

func TestEveryUseOfAWideTypeIsCounted(t *testing.T) {
	const uses = 100
	i32s := sized(strings.Repeat("\x7f", MaxResults))
	// Type 0 has the results, 1 is its continuation, and 2 has the parameters. Tag 0 is of type 2, and tag 1 of type 0.
	start := header + section(sectionType, vector("\x60\x00"+i32s, "\x5d\x00", "\x60"+i32s+"\x00")) +
		section(sectionFunction, vector("\x00")) + section(sectionTable, vector("\x70\x00\x00")) + section(sectionTag, vector("\x00\x02", "\x00\x00"))
	each := func(code string) string { return strings.Repeat(code+"\x00", uses) }
	for name, body := range map[string]string{
		"call":          each("\x10\x00"),
		"call_indirect": each("\x11\x00\x00"),
		"call_ref":      each("\x14\x00"),
		"return_call":   each("\x12\x00"),
		"return":        each("\x0f"),
		"br":            each("\x0c\x00"),
		"br_if":         each("\x0d\x00"),
		"br_table":      "\x0e" + sized(strings.Repeat("\x00", uses)) + "\x00",
		"block results": each("\x02\x00\x00\x0b"),
		"loop params":   each("\x03\x02\x00\x0b"),
		"catch clauses": "\x1f\x40" + leb(uses) + strings.Repeat("\x00\x00\x00", uses) + "\x0b",
		"legacy catch":  "\x06\x40" + each("\x07\x00") + "\x0b",
		"suspend":       each("\xe2\x01"),
		"resume":        each("\xe3\x01\x00"),
		"cont.bind":     each("\xe1\x01\x01"),
		"on switch":     "\xe3\x01" + leb(uses) + strings.Repeat("\x01\x01", uses),
	} {
		m, err := Decode([]byte(start + section(SectionCode, vector(sized("\x00\x00"+body+"\x00\x0b")))))
		if err != nil {
			t.Fatal(err)
		}
		var s Summary
		if err := NewValidator(m, nil).Validate(0, &s); err != nil || s.Implied < uses*(MaxResults-1) {
			t.Errorf("%s: %d uses imply %d values, %v", name, uses, s.Implied, err)
		}
	}
}
