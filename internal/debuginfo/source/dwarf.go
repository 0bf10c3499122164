package source

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
)

// dwarfReader reads DWARF into a table, in one walk over its entries.
//
// A module's DWARF counts addresses from the start of the code section's contents. Linkers and
// optimisers leave entries for removed functions at 0, -1 or -2, and some move code without
// updating DWARF at all. So a function is believed only if it covers one body from end to end, and
// a line sequence only if it ends with a body or lies inside one that its unit describes.
type dwarfReader struct {
	*table
	*census
	data     *dwarf.Data
	sections map[string][]byte
	splits   map[dwarf.Offset]*splitUnit // by skeleton

	entries, origins entryReader
	named            map[dwarf.Offset]*Function
	painted          []scopeID // of the current function, by byte

	// Of the current unit:
	unitCost int                      // that of its own entry
	files    []pathID                 // by DWARF's file number
	lined    []wasm.FuncIndex         // that its sequences cover
	partial  map[wasm.FuncIndex][]row // sequences that stop short of a body's end
	skeleton *dwarf.Entry             // if it is split
}

func newDWARFReader(t *table, data *dwarf.Data, c *census) *dwarfReader {
	return &dwarfReader{
		table: t, census: c, data: data, named: map[dwarf.Offset]*Function{},
		entries: entryReader{r: data.Reader(), budget: &t.budget}, origins: entryReader{r: data.Reader(), budget: &t.budget},
	}
}

func openDWARF(sections map[string][]byte, b *budget) (*dwarf.Data, error) {
	if err := checkAbbreviations(sections, b); err != nil {
		return nil, err
	}
	data, err := dwarf.New(sections[".debug_abbrev"], nil, nil, sections[".debug_info"], nil, nil, sections[".debug_ranges"], sections[".debug_str"])
	if err != nil {
		return nil, err
	}
	for _, name := range dwarfSections {
		if contents := sections[name]; contents != nil {
			if err := data.AddSection(name, contents); err != nil {
				return nil, err
			}
		}
	}
	return data, nil
}

func readDWARF(t *table, files *files, warn func(error)) (bool, error) {
	if files.dwarf[".debug_info"] == nil {
		return false, nil
	}
	data, err := openDWARF(files.dwarf, &t.budget)
	if err != nil {
		return false, err
	}
	d := newDWARFReader(t, data, &census{})
	d.sections, d.splits = files.dwarf, files.splits
	t.variables = &variableReader{allowance: t.budget}
	if err := d.walk(); err != nil {
		return false, err
	}
	if err := d.judge(t, warn); err != nil {
		return false, err
	}
	return slices.ContainsFunc(t.funcs, func(f funcInfo) bool { return f.function != nil || f.rows != nil }), nil
}

func (d *dwarfReader) walk() error {
	// Where a unit ends in the middle of a number, debug/dwarf yields null entries for ever.
	for range len(d.sections[".debug_info"]) {
		e, err := d.entries.next()
		if e == nil || err != nil {
			return err
		}
		switch e.Tag {
		case dwarf.TagCompileUnit, dwarf.TagPartialUnit, dwarf.TagSkeletonUnit:
			err = d.readUnit(e)
		case dwarf.TagSubprogram:
			err = d.readSubprogram(e)
		}
		if err != nil {
			return err
		}
	}
	return errCutOff
}

var errCutOff = errors.New("a unit is cut off")

func (d *dwarfReader) readUnit(e *dwarf.Entry) error {
	d.unitCost, d.files, d.lined, d.partial = entryCost(e), nil, d.lined[:0], map[wasm.FuncIndex][]row{}
	if splitName(e) == "" {
		return d.readLines(e)
	}
	split := cmp.Or(d.splits[e.Offset], &splitUnit{err: errCostly})
	if split.err == nil {
		return d.readSplitUnit(e, split)
	}
	// Some of its lines are those of inlined calls, and would go with the wrong function's name.
	ranges, err := d.ranges(e)
	if slices.ContainsFunc(ranges, isCode) {
		d.unsplit = append(d.unsplit, split.err)
	}
	return err
}

func (d *dwarfReader) readLines(e *dwarf.Entry) error {
	offset, ok := e.Val(dwarf.AttrStmtList).(int64)
	if !ok {
		return nil
	}
	dir, _ := e.Val(dwarf.AttrCompDir).(string)
	program, err := newLineProgram(d.sections, uint64(offset), dir, &d.budget)
	if err != nil {
		return err
	}
	for _, path := range program.paths {
		d.files = append(d.files, d.pathID(path))
	}
	return program.run(d.files, d.addSequence)
}

// readSplitUnit reads the lines of a skeleton, and the functions in its other half.
func (d *dwarfReader) readSplitUnit(skeleton *dwarf.Entry, unit *splitUnit) error {
	if err := d.readLines(skeleton); err != nil {
		return err
	}
	s := newDWARFReader(d.table, unit.data, d.census)
	s.files, s.partial, s.skeleton = d.files, d.partial, skeleton
	_, err := s.entries.at(unit.entry)
	for err == nil && s.entries.depth > 0 {
		var e *dwarf.Entry
		e, err = s.entries.next()
		if e == nil {
			return cmp.Or(err, errCutOff)
		}
		if e.Tag == dwarf.TagSubprogram {
			err = s.readSubprogram(e)
		}
	}
	for _, f := range d.lined {
		if d.funcs[f].function == nil { // wasm-opt updates a skeleton's lines, but not its other half
			d.funcs[f].rows = nil
		}
	}
	return err
}

// addSequence gives the rows of a line sequence that ends at end to the functions that it covers.
func (d *dwarfReader) addSequence(rows []row, end uint64) {
	if len(rows) == 0 || rows[0].start == 0 || end == 0 {
		return
	}
	first, ok := funcEndingAfter(d.module, uint64(rows[0].start))
	last, lastOK := funcEndingAfter(d.module, end-1)
	if !ok || !lastOK {
		return
	}
	if !endsBody(d.module.Body(last), end) {
		// wasm-opt ends a sequence early if it drops the code of the last rows, as after a call of abort.
		if first == last && d.partial[first] == nil && uint64(rows[len(rows)-1].start) <= end {
			d.partial[first] = append(slices.Clone(rows), row{start: wasm.CodeOffset(end)})
		}
		return
	}
	for f := first; f <= last; f++ {
		d.budget.spend(1)
		n, _ := slices.BinarySearchFunc(rows, d.module.Body(f).End, func(r row, end wasm.CodeOffset) int { return cmp.Compare(r.start, end) })
		if d.funcs[f].rows == nil && n > 0 {
			d.funcs[f].rows, d.lined = slices.Clone(rows[:n]), append(d.lined, f)
		}
		rows = rows[n:]
	}
}

// endsBody allows for producers that leave out a body's last byte, the opcode "end".
func endsBody(body wasm.Body, end uint64) bool {
	return end == uint64(body.End) || end == uint64(body.End)-1
}

// readSubprogram reads a function with the calls that were inlined into it. If it describes no
// code, its children are left for walk, which takes no notice of inlined calls.
func (d *dwarfReader) readSubprogram(e *dwarf.Entry) error {
	if e.Val(dwarf.AttrLowpc) == nil && e.Val(dwarf.AttrRanges) == nil {
		return nil
	}
	ranges, err := d.ranges(e)
	if err != nil || len(ranges) == 0 {
		return err
	}
	low, high := ranges[0][0], ranges[len(ranges)-1][1]
	if low == 0 {
		d.zeroed++
	}
	if !isCode([2]uint64{low, high}) {
		return nil
	}
	f, ok := funcEndingAfter(d.module, low)
	if !ok || low > uint64(d.module.Body(f).Start) || !endsBody(d.module.Body(f), high) {
		d.misplaced = append(d.misplaced, [2]uint64{low, high})
		return nil
	}
	if d.funcs[f].function != nil {
		return nil // identical functions were merged, and the first names them all
	}
	d.believed++
	d.funcs[f].subprogram = entryIn{d.data, e.Offset}
	if d.funcs[f].rows == nil {
		d.funcs[f].rows = d.partial[f]
	}
	if d.funcs[f].function, err = d.functionOf(e, 0); err != nil || !e.Children {
		return err
	}
	return d.readInlinedCalls(f)
}

// isCode tells a range of addresses from what is left of one whose code was removed.
func isCode(r [2]uint64) bool {
	const tombstone = 1<<32 - 2
	return 0 < r[0] && r[0] < min(r[1], tombstone)
}

// ranges returns the code that e covers. To read a list of ranges, debug/dwarf reads the unit's entry again.
func (d *dwarfReader) ranges(e *dwarf.Entry) ([][2]uint64, error) {
	list := e.AttrField(dwarf.AttrRanges)
	if list != nil && d.skeleton != nil {
		// The list counts from the skeleton's address. debug/dwarf takes that from an entry that is a unit's.
		base := dwarf.Field{Attr: dwarf.AttrLowpc, Val: d.skeleton.Val(dwarf.AttrLowpc)}
		e = &dwarf.Entry{Offset: e.Offset, Tag: dwarf.TagCompileUnit, Field: []dwarf.Field{base, *list}}
	}
	ranges, err := d.data.Ranges(e)
	if list != nil {
		d.budget.spend(d.unitCost + fieldCost*len(ranges))
	}
	return ranges, err
}

// readInlinedCalls reads a function's children. Each inlined call paints its bytes, over those
// of its parent, and the result is then cut into runs.
func (d *dwarfReader) readInlinedCalls(f wasm.FuncIndex) error {
	body := d.module.Body(f)
	painted := append(d.painted[:0], make([]scopeID, body.End-body.Start)...)
	d.painted = nil // a nested function needs its own
	for parents := []scopeID{0}; len(parents) > 0; {
		e, err := d.entries.next()
		if e == nil || err != nil {
			return err
		}
		id := parents[len(parents)-1]
		switch e.Tag {
		case 0:
			parents = parents[:len(parents)-1]
		case dwarf.TagSubprogram:
			before := d.believed
			if err = d.readSubprogram(e); err == nil && d.believed == before {
				err = d.entries.skipChildren(e)
			}
			e.Children = false
		case dwarf.TagInlinedSubroutine:
			id, err = d.readInlinedCall(e, id, body, painted)
		}
		if err != nil {
			return err
		}
		if e.Children {
			parents = append(parents, id)
		}
	}
	last := scopeID(0)
	for i, id := range painted {
		d.budget.spend(d.scopes[id].depth) // for looking it up
		if id != last {
			d.funcs[f].runs = append(d.funcs[f].runs, run{body.Start + wasm.CodeOffset(i), id})
			last = id
		}
	}
	d.painted = painted
	return nil
}

func (d *dwarfReader) readInlinedCall(e *dwarf.Entry, parent scopeID, body wasm.Body, painted []scopeID) (scopeID, error) {
	callee, err := d.functionOf(e, 0)
	if err != nil {
		return 0, err
	}
	line, _ := e.Val(dwarf.AttrCallLine).(int64)
	column, _ := e.Val(dwarf.AttrCallColumn).(int64)
	call := position{line: uint32(line), column: uint32(column)}
	if file, ok := e.Val(dwarf.AttrCallFile).(int64); ok && uint64(file) < uint64(len(d.files)) {
		call.path = d.files[file]
	}
	id := d.addScope(parent, callee, call)
	ranges, err := d.ranges(e)
	for _, r := range ranges {
		if start := uint64(body.Start); start <= r[0] && r[0] < r[1] && r[1] <= uint64(body.End) {
			span := painted[r[0]-start : r[1]-start]
			d.budget.spend(len(span))
			for i := range span {
				span[i] = id
			}
		}
	}
	return id, err
}

// attrMIPSLinkageName is what producers wrote before DWARF 4 had DW_AT_linkage_name.
const attrMIPSLinkageName dwarf.Attr = 0x2007

// functionOf names a function or an inlined call. The names may lie in an abstract instance, or
// beyond that in a declaration.
func (d *dwarfReader) functionOf(e *dwarf.Entry, depth int) (*Function, error) {
	var name, linkage string
	var origin dwarf.Offset
	for i := range e.Field {
		switch field := &e.Field[i]; field.Attr {
		case dwarf.AttrName:
			name, _ = field.Val.(string)
		case dwarf.AttrLinkageName, attrMIPSLinkageName:
			linkage, _ = field.Val.(string)
		case dwarf.AttrAbstractOrigin, dwarf.AttrSpecification:
			origin, _ = field.Val.(dwarf.Offset)
		}
	}
	const maxDepth = 8 // against cycles
	if linkage != "" && name != "" || origin == 0 || depth == maxDepth {
		return d.function(name, linkage), nil
	}
	f := d.named[origin]
	if f == nil {
		e, err := d.origins.at(origin)
		if err != nil {
			return nil, err
		}
		if f, err = d.functionOf(e, depth+1); err != nil {
			return nil, err
		}
		d.named[origin] = f
	}
	if name == "" && linkage == "" {
		return f, nil
	}
	d.budget.spend(len(f.Name) + len(f.Linkage))
	return d.function(cmp.Or(name, f.Name), cmp.Or(linkage, f.Linkage)), nil
}
