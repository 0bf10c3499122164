package tooling

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/wasi"
)

// entry returns what calls the guest.
func (r *run) entry() (func(context.Context, *pith.Instance) error, error) {
	if r.Invoke == "" {
		return r.start, nil
	}
	args, err := parseArguments(r.Image, r.Invoke, r.Args)
	return func(ctx context.Context, inst *pith.Instance) error {
		results, err := callExport(ctx, inst, r.Invoke, args...)
		for i := 0; i < len(results) && err == nil; i++ {
			_, err = fmt.Fprintln(r.Stdout, results[i])
		}
		return err
	}, err
}

func callExport(ctx context.Context, inst *pith.Instance, name string, args ...pith.Value) ([]pith.Value, error) {
	if name == "_initialize" { // instantiating has called it
		return nil, nil
	}
	return inst.Call(ctx, name, args...)
}

func (r *run) start(ctx context.Context, inst *pith.Instance) error {
	if inst.Func("_start") == nil {
		return fmt.Errorf("%s is not a command, since it exports no function _start: use --invoke NAME (%s)", r.Path, describeExports(r.Image))
	}
	return wasi.Start(ctx, inst)
}

// parseArguments converts texts to the parameters of the exported function with that name.
func parseArguments(img *pith.Image, name string, texts []string) ([]pith.Value, error) {
	var signature pith.FuncType
	var found bool
	for _, export := range img.Exports() {
		if export.Name == name {
			signature, found = export.Type.(pith.FuncType)
		}
	}
	switch {
	case !found:
		return nil, fmt.Errorf("no function %q is exported (%s)", name, describeExports(img))
	case len(texts) != len(signature.Params):
		return nil, fmt.Errorf("wrong number of arguments: %q is %v, but got %d", name, signature, len(texts))
	}
	values := make([]pith.Value, len(texts))
	for i, text := range texts {
		var ok bool
		if values[i], ok = parseValue(signature.Params[i], text); !ok {
			return nil, fmt.Errorf("argument %d of %q: %q is not a value of type %v", i+1, name, text, signature.Params[i])
		}
	}
	return values, nil
}

// describeExports lists the first few exported functions.
func describeExports(img *pith.Image) string {
	var names []string
	for _, export := range img.Exports() {
		if _, ok := export.Type.(pith.FuncType); ok {
			names = append(names, export.Name)
		}
	}
	return describeNames(names)
}

func describeNames(names []string) string {
	const shown = 10
	switch {
	case names == nil:
		return "it exports no functions"
	case len(names) > shown:
		names = append(names[:shown], fmt.Sprintf("and %d more", len(names)-shown))
	}
	return "it exports " + printable.String(strings.Join(names, ", "))
}

// parseValue reads all that pith.Value.String writes, other than the names of types.
func parseValue(t pith.ValueType, text string) (pith.Value, bool) {
	switch t {
	case pith.TypeI32:
		n, ok := parseInteger(text, 32)
		return pith.I32(int32(n.Uint64())), ok
	case pith.TypeI64:
		n, ok := parseInteger(text, 64)
		return pith.I64(int64(n.Uint64())), ok
	case pith.TypeV128:
		n, ok := parseInteger(text, 128)
		var lanes [16]byte
		slices.Reverse(n.FillBytes(lanes[:]))
		return pith.V128(lanes), ok
	case pith.TypeF32:
		f, err := strconv.ParseFloat(text, 32)
		return pith.F32(float32(f)), err == nil
	case pith.TypeF64:
		f, err := strconv.ParseFloat(text, 64)
		return pith.F64(f), err == nil
	}
	if text == "null" && t.Nullable() {
		return pith.Null(t), true
	}
	n, ok := parseInteger(text, 31)
	return pith.AnyRef(pith.I31(int32(n.Uint64()) << 1 >> 1)), ok && pith.TypeI31Ref.NonNull().Matches(t)
}

// parseInteger returns the bits of a signed or unsigned integer, in decimal or after 0x in
// hexadecimal. They are zero if it is none, or does not fit.
func parseInteger(text string, bits uint) (*big.Int, bool) {
	base := 10 // also after a leading zero
	if strings.ContainsAny(text, "xX") {
		base = 0
	}
	n, ok := new(big.Int).SetString(text, base)
	limit := new(big.Int).Lsh(big.NewInt(1), bits)
	least := new(big.Int).Lsh(big.NewInt(-1), bits-1)
	if !ok || n.Cmp(least) < 0 || n.Cmp(limit) >= 0 {
		return new(big.Int), false
	}
	return n.Mod(n, limit), true
}
