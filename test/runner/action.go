package runner

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/test/wast"
)

func (r *runner) assertAction(ctx context.Context, c wast.Command) error {
	inst := r.instances[c.Action.Instance]
	if inst == nil {
		return errUndefined
	}
	if inst.missing != nil {
		return inst.missing
	}
	if r.options.Snapshots != nil {
		if err := r.replaceBySnapshot(ctx, inst); err != nil {
			return err
		}
	}
	results, err := perform(ctx, inst.Instance, c.Action)

	var ok bool
	var want string
	switch c.Kind {
	case wast.Perform:
		ok, want = err == nil, "no error"
	case wast.AssertReturn:
		ok, want = err == nil && slices.EqualFunc(c.Results, results, matches), fmt.Sprint(c.Results)
	case wast.AssertTrap, wast.AssertExhaustion:
		ok, want = isTrap(err, c.Text), fmt.Sprintf("trap %q", c.Text)
	case wast.AssertSuspension:
		ok, want = isTrap(err, pith.TrapUnhandled.String()), "an unhandled tag"
	case wast.AssertException:
		ok, want = errors.As(err, new(*pith.Exception)), "an exception"
	default:
		want = fmt.Sprintf("%s, which this runner cannot check", c.Kind)
	}
	switch {
	case ok:
		return nil
	case err != nil:
		return fmt.Errorf("%v: got %s, want %s", c.Action, describeError(err), want)
	}
	return fmt.Errorf("%v: got %s, want %s", c.Action, describeResults(results, c.Results), want)
}

func perform(ctx context.Context, inst *pith.Instance, a *wast.Action) ([]pith.Value, error) {
	if a.IsGet {
		g := inst.Global(a.Export)
		if g == nil {
			return nil, fmt.Errorf("no global is exported as %q", a.Export)
		}
		v, err := g.Get()
		return []pith.Value{v}, err
	}
	args := make([]pith.Value, len(a.Args))
	for i, arg := range a.Args {
		var ok bool
		if args[i], ok = argument(arg); !ok {
			return nil, fmt.Errorf("the runner cannot pass %v", arg)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return inst.Call(ctx, a.Export, args...)
}

// hostValue is what the script's (ref.extern N) or (ref.host N) refers to: the digits of N.
type hostValue string

// families has the family of each abstract heap type.
var families = map[string]pith.ValueType{
	"func": pith.TypeFuncRef, "nofunc": pith.TypeFuncRef,
	"extern": pith.TypeExternRef, "noextern": pith.TypeExternRef,
	"exn": pith.TypeExnRef, "noexn": pith.TypeExnRef,
	"any": pith.TypeAnyRef, "eq": pith.TypeAnyRef, "i31": pith.TypeAnyRef,
	"struct": pith.TypeAnyRef, "array": pith.TypeAnyRef, "none": pith.TypeAnyRef,
}

func argument(v wast.Value) (_ pith.Value, ok bool) {
	switch {
	case v.Form == "i32.const":
		return pith.I32(int32(v.Lanes[0].Bits)), true
	case v.Form == "i64.const":
		return pith.I64(int64(v.Lanes[0].Bits)), true
	case v.Form == "f32.const":
		return pith.F32(math.Float32frombits(uint32(v.Lanes[0].Bits))), true
	case v.Form == "f64.const":
		return pith.F64(math.Float64frombits(v.Lanes[0].Bits)), true
	case v.Form == "v128.const":
		return pith.V128(v.Bytes()), true
	case v.Form == "ref.extern":
		return pith.ExternRef(hostValue(v.Operand)), true
	case v.Form == "ref.host":
		return pith.AnyRef(hostValue(v.Operand)), true
	case v.Form == "ref.null" && families[v.Operand] != 0:
		return pith.Null(families[v.Operand]), true
	}
	return pith.Value{}, false
}

// bytesOf returns a number or vector as it lies in memory.
func bytesOf(v pith.Value) (b [16]byte, ok bool) {
	switch v.Type() {
	case pith.TypeI32:
		binary.LittleEndian.PutUint32(b[:], uint32(v.I32()))
	case pith.TypeI64:
		binary.LittleEndian.PutUint64(b[:], uint64(v.I64()))
	case pith.TypeF32:
		binary.LittleEndian.PutUint32(b[:], math.Float32bits(v.F32()))
	case pith.TypeF64:
		binary.LittleEndian.PutUint64(b[:], math.Float64bits(v.F64()))
	case pith.TypeV128:
		b = v.V128()
	default:
		return b, false
	}
	return b, true
}

func matches(want wast.Value, got pith.Value) bool {
	if want.Form == "either" {
		return slices.ContainsFunc(want.Choices, func(choice wast.Value) bool { return matches(choice, got) })
	}
	if b, ok := bytesOf(got); ok {
		return want.Form == got.Type().String()+".const" && want.Matches(b)
	}
	if got.IsNull() {
		return want.Form == "ref.null" && (want.Operand == "" || families[want.Operand] == got.Type())
	}
	switch got.Type() {
	case pith.TypeFuncRef:
		return want.Form == "ref.func"
	case pith.TypeExnRef:
		return want.Form == "ref.exn"
	case pith.TypeExternRef:
		return want.Form == "ref.extern" && (want.Operand == "" || got.ExternRef() == hostValue(want.Operand))
	}
	switch target := got.AnyRef().(type) {
	case pith.I31:
		return want.Form == "ref.i31" || want.Form == "ref.eq"
	case *pith.Object:
		return want.Form == "ref.eq" ||
			want.Form == "ref.struct" && target.Type().Matches(pith.TypeStructRef) ||
			want.Form == "ref.array" && target.Type().Matches(pith.TypeArrayRef)
	default:
		return want.Form == "ref.host" && target == hostValue(want.Operand)
	}
}

// describeResults shows numbers with their bits, and vectors in the lanes that were wanted.
func describeResults(got []pith.Value, want []wast.Value) string {
	parts := make([]string, len(got))
	for i, v := range got {
		b, isBits := bytesOf(v)
		switch {
		case v.Type() == pith.TypeExternRef:
			parts[i] = fmt.Sprintf("(externref %v)", v.ExternRef())
		case isBits && v.Type() != pith.TypeV128:
			parts[i] = fmt.Sprintf("(%v %v = %#x)", v.Type(), v, binary.LittleEndian.Uint64(b[:]))
		case isBits && i < len(want) && want[i].Form == "v128.const":
			parts[i] = fmt.Sprintf("(v128 %#x, not %#x)", want[i].LanesOf(b), want[i].LanesOf(want[i].Bytes()))
		default:
			parts[i] = fmt.Sprintf("(%v %v)", v.Type(), v)
		}
	}
	return "[" + strings.Join(parts, " ") + "]"
}
