package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/size"
	"github.com/pithwasm/pith/internal/size/symbol"
)

// Key is a way to group bytes.
type Key string

// The keys.
const (
	BySection  Key = "section"
	ByFunction Key = "function"
	ByModule   Key = "module"
	ByPackage  Key = "package"
	ByFile     Key = "file"
	ByInlined  Key = "inlined"
	ByGeneric  Key = "generic"
	ByType     Key = "type"
	ByImport   Key = "import"
	ByTable    Key = "table"
	ByData     Key = "data"
	// ByItem is the owner of the bytes, whatever its kind.
	ByItem Key = "item"
	// ByCategory is the first level of the page. Unlike BySection, it never divides an item.
	ByCategory Key = "category"
)

// Keys lists what ParseKeys accepts.
func Keys() []string {
	var names []string
	for _, k := range []Key{BySection, ByModule, ByFunction, ByPackage, ByFile, ByInlined, ByGeneric, ByType, ByImport, ByTable, ByData, ByItem} {
		names = append(names, string(k))
	}
	return names
}

// ParseKeys reads the names of keys, outermost first.
func ParseKeys(names []string) ([]Key, error) {
	var keys []Key
	for _, name := range names {
		name = strings.TrimSpace(name)
		switch {
		case !slices.Contains(Keys(), name):
			return nil, fmt.Errorf("cannot group by %q: choose from %s", name, strings.Join(Keys(), ", "))
		case slices.Contains(keys, Key(name)):
			return nil, fmt.Errorf("cannot group by %s twice", name)
		}
		keys = append(keys, Key(name))
	}
	return keys, nil
}

// The names of code whose own is not known.
const (
	noPackage   = "(no package)"
	unknownFile = "(unknown file)"
)

// category returns the name of an owner's group under ByCategory.
func category(o *size.Owner) string {
	switch o.Kind {
	case size.Function:
		return "functions"
	case size.Data:
		return "memory contents"
	}
	return "everything else"
}

const filteredName = "[filtered out]"

// identity says when two things are one row.
type identity bool

const (
	byOwner identity = false
	// byName is for rows that take bytes from several images.
	byName identity = true
)

// side says which of a row's sizes bytes add to.
type side bool

const (
	current side = false
	earlier side = true
)

// grouping sorts charges into a tree of rows, with a level for each key. A charge skips the levels
// whose keys do not apply to it, so "section,data,package" divides both the data and the code.
type grouping struct {
	*Query
	identity identity
	isDiff   bool
	// aliases renames functions that have no name of their own.
	aliases map[*size.Func]string
	// repeated has the qualified names that several functions of one image share. Those are
	// instances too, since Rust's symbols leave out most type arguments.
	repeated map[string]bool

	root     Row
	rows     map[place]*Row
	filtered Row
	matched  map[string]bool
	// names keeps what has been worked out from the names of files and inlined functions.
	names map[label]string
}

type label struct {
	kind, name string
	owner      *size.Owner
}

// isMadeUp reports whether the name is that of a group, and does not come from the module.
func (l label) isMadeUp() bool {
	switch Key(l.kind) {
	case BySection, ByCategory:
		return true
	case ByPackage:
		return l.name == noPackage
	case ByFile:
		return l.name == unknownFile
	}
	return false
}

type place struct {
	parent *Row
	label
}

func newGrouping(q *Query, images []*size.Image, id identity) *grouping {
	g := &grouping{
		Query: q, identity: id, repeated: map[string]bool{},
		rows: map[place]*Row{}, matched: map[string]bool{}, names: map[label]string{},
	}
	for _, img := range images {
		if !slices.Contains(q.By, ByGeneric) {
			break
		}
		seen := map[string]bool{}
		for i := range img.Funcs {
			if f := &img.Funcs[i]; f.Fate == size.Compiled && strings.Contains(f.Stable, "::") {
				g.repeated[f.Stable], seen[f.Stable] = g.repeated[f.Stable] || seen[f.Stable], true
			}
		}
	}
	return g
}

func chargesFor(q *Query, img *size.Image) []size.Charge {
	if slices.Contains(q.By, ByFile) || slices.Contains(q.By, ByInlined) {
		return img.ChargesBySource()
	}
	return img.Charges
}

// label returns the group of a charge under a key, which has no kind if the key does not apply.
func (g *grouping) label(key Key, c *size.Charge) label {
	f, l := c.Owner.Func, label{kind: string(key)}
	switch {
	case key == BySection:
		l.name = string(c.Part)
	case key == ByCategory:
		l.name = category(c.Owner)
	case key == ByItem, l.kind == string(c.Owner.Kind):
		return g.ownerLabel(c.Owner)
	case key == ByType && c.Type != nil:
		return g.ownerLabel(c.Type)
	case key == ByTable && c.Table != nil:
		return g.ownerLabel(c.Table)
	case f == nil:
		return label{}
	case key == ByModule && f.Module != "":
		l.name = f.Module
	case key == ByPackage && f.Package == "":
		l.name = noPackage
	case key == ByPackage:
		l.name = f.Package
	case key == ByGeneric && (f.HasArguments || g.repeated[f.Stable]):
		l.name = f.Generic
	case key == ByFile && c.File == "":
		l.name = unknownFile
	case key == ByFile:
		l.name = g.stable(label{kind: l.kind, name: c.File}, symbol.StablePath)
	case key == ByInlined && c.SourceFunc != nil:
		l.name = g.ownerLabel(&c.SourceFunc.Owner).name
	case key == ByInlined:
		l.name = g.stable(label{kind: l.kind, name: c.Source}, func(name string) string { return symbol.Parse(name).Stable })
	default:
		return label{}
	}
	return l
}

func (g *grouping) stable(l label, strip func(string) string) string {
	if g.identity == byOwner {
		return l.name
	}
	if g.names[l] == "" {
		g.names[l] = strip(l.name)
	}
	return g.names[l]
}

func (g *grouping) ownerLabel(o *size.Owner) label {
	l := label{string(o.Kind), o.Name, o}
	if f := o.Func; f != nil && g.identity == byName {
		l.name = g.aliases[f]
		if l.name == "" {
			l.name = f.Stable
		}
	}
	return l
}

func (g *grouping) keeps(l label) bool {
	if g.Filter == nil {
		return true
	}
	if l.isMadeUp() && g.By[0] == ByCategory { // the user did not ask for these groups
		return false
	}
	matched, known := g.matched[l.name]
	if !known {
		matched = g.matches(l.name)
		g.matched[l.name] = matched
	}
	return matched
}

func (g *grouping) add(img *size.Image, charges []size.Charge, s side) {
	keys := slices.Clone(g.By)
	if i := slices.Index(keys, ByCategory); i >= 0 && img.Debug == nil {
		keys[i] = BySection // with no functions, the parts say more
	}
	var path []label
	for i := range charges {
		c := &charges[i]
		path = path[:0]
		for _, key := range keys {
			if l := g.label(key, c); l.kind != "" && !slices.Contains(path, l) {
				path = append(path, l)
			}
		}
		g.count(&g.root, c, s)
		if len(path) > 0 && !slices.ContainsFunc(path, g.keeps) {
			g.count(&g.filtered, c, s)
			continue
		}
		row := &g.root
		for _, l := range path {
			row = g.child(row, l, s)
			g.count(row, c, s)
		}
	}
}

func (g *grouping) child(parent *Row, l label, s side) *Row {
	at := place{parent, l}
	if g.identity == byName {
		at.owner = nil
	}
	row := g.rows[at]
	if row == nil {
		row = &Row{Kind: l.kind, Name: l.name, IsLabel: l.isMadeUp(), owner: l.owner}
		g.rows[at], parent.Rows = row, append(parent.Rows, row)
	}
	// A diff adds the earlier image first, and a row describes the later one if it can.
	if s == current && row.Bytes == 0 {
		row.owner, row.shared = l.owner, false
	}
	row.shared = row.shared || row.owner != l.owner
	return row
}

func (g *grouping) count(row *Row, c *size.Charge, s side) {
	if g.isDiff && row.Change == nil {
		row.Change = &Change{}
	}
	bytes, functions := &row.Bytes, &row.Functions
	if s == earlier {
		bytes, functions = &row.OldBytes, &row.OldFunctions
	}
	*bytes += c.Bytes
	if f := c.Owner.Func; f != nil && f != row.lastFunc {
		*functions, row.lastFunc = *functions+1, f
	}
}

// finish returns the rows of the first level.
func (g *grouping) finish() []*Row {
	if len(g.By) == 0 {
		return nil
	}
	filtered := restRow(filteredName, []*Row{&g.filtered})
	g.root.Bytes -= filtered.Bytes
	if filtered.Change != nil {
		g.root.OldBytes -= filtered.OldBytes
	}
	rows := g.level(&g.root, g.By[0])
	if !filtered.isEmpty() {
		rows = append(rows, filtered)
	}
	return rows
}

// level completes and arranges the rows under parent, with one for the bytes that are in none.
func (g *grouping) level(parent *Row, key Key) []*Row {
	if slices.Contains([]Key{ByPackage, ByFile, ByInlined}, key) {
		key = ByFunction // which all have those
	}
	rest := restRow("[no "+string(key)+"]", parent.Rows)
	rest.Bytes = parent.Bytes - rest.Bytes
	if g.isDiff {
		old := parent.OldBytes
		if rest.Change != nil {
			old -= rest.OldBytes
		}
		rest.Change = &Change{OldBytes: old}
	}
	rest.settle()

	var changed, unchanged []*Row
	for _, row := range parent.Rows {
		if len(row.Rows) > 0 {
			row.Rows = g.level(row, Key(row.Rows[0].Kind))
		}
		if row.owner != nil && !row.shared {
			row.describe(row.owner)
		}
		row.settle()
		if g.isDiff && !g.Unchanged && !row.hasChanged() {
			unchanged = append(unchanged, row)
		} else {
			changed = append(changed, row)
		}
	}
	rows := g.arrange(changed)
	if len(unchanged) > 0 {
		rows = append(rows, restRow(fmt.Sprintf("[%d unchanged]", len(unchanged)), unchanged))
	}
	if !rest.isEmpty() {
		rows = append(rows, rest)
	}
	return rows
}

func (r *Row) isEmpty() bool {
	return r.Bytes == 0 && r.delta() == 0
}
