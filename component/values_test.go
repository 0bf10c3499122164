package component_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/component/wave"
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/internal/wat/relay"
)

var primitives = strings.Fields("bool s8 u8 s16 u16 s32 u32 s64 u64 char string f32 f64")

// drawType returns a signature.
func drawType(t *rapid.T, depth int) string {
	part := func() string { return drawType(t, depth-1) }
	several := func(counts []int, member func(name string) string) string {
		members := make([]string, rapid.SampledFrom(counts).Draw(t, "members"))
		for i := range members {
			members[i] = member(fmt.Sprint("m", i))
		}
		return strings.Join(members, ", ")
	}
	maybe := func(present func() string, absent string) string {
		if rapid.Bool().Draw(t, "absent") {
			return absent
		}
		return present()
	}
	few, label := []int{1, 2, 3, 5}, func(name string) string { return name }
	kinds := []string{"string", "primitive", "primitive", "token", "enum", "flags", "list", "map", "record", "tuple", "variant", "option", "result"}
	if depth == 0 {
		kinds = kinds[:6]
	}
	switch kind := rapid.SampledFrom(kinds).Draw(t, "kind"); kind {
	case "primitive":
		return rapid.SampledFrom(primitives).Draw(t, "primitive")
	case "enum":
		return "enum { " + several([]int{1, 3, 256, 257}, label) + " }"
	case "flags":
		return "flags { " + several([]int{1, 8, 9, 16, 17, 32}, label) + " }"
	case "list", "option":
		return kind + "<" + part() + ">"
	case "map":
		return "map<" + rapid.SampledFrom(primitives[:11]).Draw(t, "key") + ", " + part() + ">"
	case "record":
		return "record { " + several(few, func(name string) string { return name + ": " + part() }) + " }"
	case "tuple":
		return "tuple<" + several(few, func(string) string { return part() }) + ">"
	case "variant":
		return "variant { " + several(few, func(name string) string { return name + maybe(func() string { return "(" + part() + ")" }, "") }) + " }"
	case "result":
		return strings.NewReplacer("<_>", "").Replace("result<" + maybe(part, "_") + maybe(func() string { return ", " + part() }, "") + ">")
	default:
		return kind
	}
}

// A token is a resource of the host's.
type token int

// texts has strings of ASCII, of Latin-1, of the first plane, and of anything.
var texts = rapid.OneOf(
	rapid.StringMatching(`[ -~]*`), rapid.StringMatching(`[a-z\x{80}-\x{ff}]*`), rapid.StringMatching(`[a\x{e9}\x{100}\x{d7ff}\x{e000}\x{fffd}]*`), rapid.String(),
)

var drawPrimitive = map[component.Kind]*rapid.Generator[any]{
	"bool": rapid.Bool().AsAny(), "s8": rapid.Int8().AsAny(), "u8": rapid.Uint8().AsAny(), "s16": rapid.Int16().AsAny(), "u16": rapid.Uint16().AsAny(),
	"s32": rapid.Int32().AsAny(), "u32": rapid.Uint32().AsAny(), "s64": rapid.Int64().AsAny(), "u64": rapid.Uint64().AsAny(),
	"f32": rapid.Float32().AsAny(), "f64": rapid.Float64Range(math.Inf(-1), math.Inf(1)).AsAny(), "char": rapid.Rune().AsAny(), "string": texts.AsAny(),
}

func drawValue(t *rapid.T, typ component.Type) component.Value {
	fields := typ.Fields()
	switch kind := typ.Kind(); kind {
	case "":
		return nil
	case "own":
		return token(rapid.Int().Draw(t, "token"))
	case "list", "map":
		if typ.Elem().Kind() == "u8" {
			return append([]byte{}, rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")...)
		}
		values := make([]component.Value, rapid.IntRange(0, 4).Draw(t, "length"))
		for i := range values {
			values[i] = drawValue(t, typ.Elem())
		}
		return values
	case "tuple", "func":
		values := make([]component.Value, len(fields))
		for i, f := range fields {
			values[i] = drawValue(t, f.Type)
		}
		return values
	case "record":
		r := component.Record{}
		for _, f := range fields {
			r[f.Name] = drawValue(t, f.Type)
		}
		return r
	case "flags":
		set := []string{}
		for _, f := range fields {
			if rapid.Bool().Draw(t, "flag") {
				set = append(set, f.Name)
			}
		}
		return set
	case "enum":
		return rapid.SampledFrom(fields).Draw(t, "case").Name
	case "variant", "option", "result":
		c := rapid.SampledFrom(fields).Draw(t, "case")
		return component.Variant{Case: c.Name, Payload: drawValue(t, c.Type)}
	default:
		return drawPrimitive[kind].Draw(t, string(kind))
	}
}

// Arguments go from the host through up to three components to the host, and the result comes back the same way.
func TestRandomValuesOfRandomTypesArriveWhole(t *testing.T) {
	testenv.NeedRuntime(t)
	rapid.Check(t, func(t *rapid.T) {
		params := make([]string, rapid.SampledFrom([]int{0, 1, 2, 4, 9}).Draw(t, "parameters"))
		for i := range params {
			params[i] = fmt.Sprintf("p%d: %s", i, drawType(t, 2))
		}
		signature := "func(" + strings.Join(params, ", ") + ") -> " + drawType(t, 3)
		c := compileRelay(t, relay.Relay{
			Interfaces: []relay.Interface{{Name: "host", Resources: []string{"token"}, Funcs: []relay.Func{{Name: "f", As: "f", Type: relay.Parse(signature)}}}},
			Encodings:  rapid.SliceOfN(rapid.SampledFrom([]wit.Encoding{wit.UTF8, wit.UTF16, wit.Compact}), 1, 3).Draw(t, "encodings"),
		})
		defer c.Close()

		var imports component.Imports
		var arrived []component.Value
		var result component.Value
		imports.DefineResource("host#token", func(v component.Value) { t.Errorf("the guest has kept the token %v", v) })
		imports.DefineTyped("host#f", signature, func(_ *pith.Caller, args component.In, out component.Out) error {
			arrived = args.Value().([]component.Value)
			out.SetValue(result)
			return nil
		})
		inst, err := c.Instantiate(t.Context(), &imports)
		if err != nil {
			t.Fatal(err)
		}
		defer inst.Close()
		f := inst.Func("f")
		for range 3 {
			args := drawValue(t, f.Type()).([]component.Value)
			result = drawValue(t, f.Type().Elem())
			got, err := f.Call(t.Context(), args...)
			if err != nil || !reflect.DeepEqual(arrived, args) || !reflect.DeepEqual(got, result) {
				t.Fatalf("%s\nsent %#v\n got %#v\nsent %#v\n got %#v, %v", signature, args, arrived, result, got, err)
			}
			checkText(t, f.Type(), args)
		}
	})
}

// checkText checks that arguments without handles can be written and read again.
func checkText(t *rapid.T, f component.Type, args []component.Value) {
	if strings.Contains(f.Signature(), "token") {
		return
	}
	spell := func(args []component.Value) string {
		texts := make([]string, len(args))
		for i, p := range f.Fields() {
			texts[i] = wave.Format(p.Type, args[i])
		}
		return "(" + strings.Join(texts, ", ") + ")"
	}
	if read, err := wave.ParseArguments(f, spell(args)); err != nil || spell(read) != spell(args) {
		t.Fatalf("%s was read as %#v, %v", spell(args), read, err)
	}
}

func compileRelay(t *rapid.T, r relay.Relay) *component.Component {
	binary, err := wat.Assemble(r.Text())
	if err != nil {
		t.Fatalf("%v in\n%s", err, r.Text())
	}
	c, err := component.Compile(t.Context(), binary, &pith.CompileOptions{Verify: true, NoDebugInfo: true})
	if err != nil {
		t.Fatalf("%v in\n%s", err, r.Text())
	}
	return c
}
