package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/size"
)

// Row is a group of bytes. If it has Rows, they add up to it.
type Row struct {
	// Kind is a Key, a size.Kind, or Rest.
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
	// Functions counts those that have bytes in the row.
	Functions int    `json:"functions,omitempty"`
	Index     *int   `json:"index,omitempty"`
	Detail    string `json:"detail,omitempty"`
	*Function
	*Change
	Rows []*Row `json:"rows,omitempty"`

	// Func is set with Function.
	Func *size.Func `json:"-"`
	// IsLabel is set if the row is a group whose name does not come from the module.
	IsLabel bool `json:"-"`
	// Image is set by [Report.Tree] on the outermost rows whose bytes are all in one image.
	Image *size.Image `json:"-"`

	// owner is the only one that the row is for, unless it is shared.
	owner    *size.Owner
	shared   bool
	lastFunc *size.Func
}

// Rest is the Kind of a row that is there to make its level add up.
const Rest = "rest"

// Function is what is known of a row that is one function, whatever share of it the row has.
type Function struct {
	Signature       string      `json:"signature"`
	Flags           []size.Flag `json:"flags"`
	WasmBytes       int         `json:"wasm_bytes"`
	CodeBytes       int         `json:"code_bytes"`
	ConstantBytes   int         `json:"constant_bytes"`
	PatchedSites    int         `json:"patched_sites"`
	FrameTableBytes int         `json:"frame_table_bytes"`
	GCTableBytes    int         `json:"gc_table_bytes"`
	UnwindBytes     int         `json:"unwind_bytes"`
	RetainedBytes   int         `json:"retained_bytes"`
}

// describe fills in what the owner of a row has to say.
func (r *Row) describe(o *size.Owner) *Row {
	if o.Index != size.NoIndex {
		r.Index = &o.Index
	}
	f := o.Func
	if f == nil {
		r.Detail = o.Detail
		return r
	}
	r.Func, r.Function = f, &Function{
		f.Detail, append([]size.Flag{}, f.Flags...), f.WasmBytes, f.CodeBytes, f.ConstantBytes,
		f.PatchedSites, f.FrameTableBytes, f.GCTableBytes, f.UnwindBytes, f.RetainedBytes,
	}
	return r
}

func ownerRow(o *size.Owner, bytes int) *Row {
	return (&Row{Kind: string(o.Kind), Name: o.Name, Bytes: bytes}).describe(o)
}

// Order is a way to sort rows. Names and indexes rise, and all else falls.
// The zero value is by bytes, or in a diff by the size of the change.
type Order string

// orderName is the one order that is not a column of a function.
const orderName Order = "name"

type measure struct {
	order Order
	of    func(*Row) int
}

func ofFunction(field func(*size.Func) int) func(*Row) int {
	return func(r *Row) int {
		if r.Func == nil {
			return 0
		}
		return field(r.Func)
	}
}

var measures = []measure{
	{"bytes", func(r *Row) int { return r.Bytes }},
	{orderName, nil},
	{"functions", func(r *Row) int { return r.Functions }},
	{"index", func(r *Row) int { return -*cmp.Or(r.Index, new(int)) }},
	{"wasm", ofFunction(func(f *size.Func) int { return f.WasmBytes })},
	{"code", ofFunction(func(f *size.Func) int { return f.CodeBytes })},
	{"sites", ofFunction(func(f *size.Func) int { return f.PatchedSites })},
	{"frames", ofFunction(func(f *size.Func) int { return f.FrameTableBytes })},
	{"unwind", ofFunction(func(f *size.Func) int { return f.UnwindBytes })},
	{"retained", ofFunction(func(f *size.Func) int { return f.RetainedBytes })},
	{"growth", (*Row).delta},
}

// Orders lists what ParseOrder accepts.
func Orders() []string {
	var names []string
	for _, m := range measures {
		names = append(names, string(m.order))
	}
	return names
}

// ParseOrder reads the name of an order.
func ParseOrder(name string) (Order, error) {
	if name != "" && !slices.Contains(Orders(), name) {
		return "", fmt.Errorf("cannot sort by %q: choose from %s", name, strings.Join(Orders(), ", "))
	}
	return Order(name), nil
}

func (r *Row) delta() int {
	if r.Change == nil {
		return 0
	}
	return r.Bytes - r.OldBytes
}

func (o Order) sort(rows []*Row) {
	of := func(r *Row) int { return max(r.delta(), -r.delta()) }
	if i := slices.IndexFunc(measures, func(m measure) bool { return m.order == o }); i >= 0 {
		of = measures[i].of
	}
	slices.SortStableFunc(rows, func(a, b *Row) int {
		if o == orderName {
			return strings.Compare(a.Name, b.Name)
		}
		return cmp.Or(cmp.Compare(of(b), of(a)), cmp.Compare(b.Bytes, a.Bytes))
	})
}

// restRow returns a row that stands for others.
func restRow(name string, rows []*Row) *Row {
	rest := &Row{Kind: Rest, Name: name, IsLabel: true}
	for _, r := range rows {
		rest.Bytes += r.Bytes
		if r.Change != nil {
			rest.Change = &Change{OldBytes: r.OldBytes + cmp.Or(rest.Change, &Change{}).OldBytes}
		}
	}
	rest.settle()
	return rest
}

// arrange sorts rows, and folds those past the query's top into one.
func (q *Query) arrange(rows []*Row) []*Row {
	q.Sort.sort(rows)
	if shown := first(q, rows); len(shown) < len(rows) {
		more := rows[len(shown):]
		return append(shown, restRow(fmt.Sprintf("[%d more]", len(more)), more))
	}
	return rows
}
