package opt

import (
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/frametable"
)

// steps has the instructions that the tests are spelled in, given a parameter that is an I32 and one
// that is an I64. Those with an x are at one place, and those with a y at another.
func steps(narrow, wide ir.Value) map[string]ir.Inst {
	all := map[string]ir.Inst{
		"get":          {Op: ir.OpLoadContext, Type: ir.I32, Imm: 64},
		"store_native": {Op: ir.OpStoreNative, Args: [3]ir.Value{wide, narrow}},
		"store_other":  {Op: ir.OpStore, Aux: 4, Imm: ir.MemoryRegion(1).At(8), Args: [3]ir.Value{wide, narrow}},
		"call":         {Op: ir.OpCall},
	}
	for name, offset := range map[string]uint32{"x": 0, "y": 8} {
		for prefix, flags := range map[string]ir.Flags{"": 0, "ordered_": ir.Ordered} {
			at := ir.MemoryRegion(0).At(offset)
			all[prefix+"load_"+name] = ir.Inst{Op: ir.OpLoad, Type: ir.I32, Aux: 4, Flags: flags, Imm: at, Args: [3]ir.Value{narrow}}
			all[prefix+"store_"+name] = ir.Inst{Op: ir.OpStore, Aux: 4, Flags: flags, Imm: at, Args: [3]ir.Value{narrow, narrow}}
		}
	}
	return all
}

// survivors optimises a run of steps, and returns those that are left. The value of a step is returned
// from the function unless its name is in brackets.
func survivors(t *testing.T, run string) string {
	t.Helper()
	f, origin := new(ir.Func), frametable.Origin{Offset: 1}
	f.Reset(0, 1)
	known := steps(f.AddParam(ir.Entry, ir.I32), f.AddParam(ir.Entry, ir.I64))
	names := make(map[ir.Value]string)
	var results []ir.Value
	for name := range strings.FieldsSeq(run) {
		in := known[strings.Trim(name, "()")]
		in.Origin = origin
		v := f.Append(ir.Entry, in)
		names[v] = name
		if in.Type != ir.Void && name[0] != '(' {
			f.Results, results = append(f.Results, in.Type), append(results, v)
		}
	}
	f.Append(ir.Entry, ir.Inst{Op: ir.OpReturn, Args: f.List(results), Origin: origin})
	var o Optimizer
	for _, pass := range Pipeline {
		o.Run(pass, f)
		if err := ir.Verify(f); err != nil {
			t.Fatalf("after %s: %v", pass.Name, err)
		}
	}
	var left []string
	for _, v := range f.Blocks[ir.Entry].Insts {
		left = append(left, names[v])
	}
	return strings.TrimSpace(strings.Join(left, " "))
}

func TestALoadGoesIfNothingCanHaveChangedItsValue(t *testing.T) {
	for run, want := range map[string]string{
		"load_x load_y load_x":       "load_x load_y",
		"load_x store_y load_x":      "load_x store_y",
		"store_x load_y load_x":      "store_x load_y",
		"load_x store_native load_x": "load_x store_native",
		"get store_x get":            "get store_x",
		"load_y (load_x)":            "load_y",
	} {
		if got := survivors(t, run); got != want {
			t.Errorf("%s became %s, want %s", run, got, want)
		}
	}
}

func TestALoadStaysBehindWhatMayChangeItsValue(t *testing.T) {
	for _, run := range []string{
		"load_x call load_x",
		"load_x store_other load_x", // the two memories may be one
		"load_x ordered_load_y load_x",
		"load_x ordered_store_y load_x",
		"store_x ordered_load_y load_x",
		"store_x ordered_store_y load_x",
		"get ordered_load_x get",
	} {
		if got := survivors(t, run); got != run {
			t.Errorf("%s became %s", run, got)
		}
	}
}

func TestAnOrderedAccessIsDoneOnceAndInItsPlace(t *testing.T) {
	for _, run := range []string{
		"ordered_load_x ordered_load_x",
		"load_x ordered_load_x load_x",
		"store_x ordered_load_x",
		"ordered_store_x load_x",
		"ordered_store_x ordered_store_x ordered_load_x",
		"load_y (ordered_load_x)", // which cannot trap, and is not used
	} {
		if got := survivors(t, run); got != run {
			t.Errorf("%s became %s", run, got)
		}
	}
}
