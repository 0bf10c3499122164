package differential

import (
	"fmt"
	"math"
	"slices"

	"github.com/pithwasm/pith"
)

type valType string

const (
	i32       valType = "i32"
	i64       valType = "i64"
	f32       valType = "f32"
	f64       valType = "f64"
	v128      valType = "v128"
	funcref   valType = "funcref"
	externref valType = "externref"
	anyref    valType = "anyref"
)

type signature struct{ Params, Results []valType }

// number is a value of a numeric type. All NaNs have the same bits.
type number struct {
	Type valType
	Bits uint64
}

func floatNumber(t valType, x float64) number {
	if x != x {
		x = math.NaN()
	}
	return number{t, math.Float64bits(x)}
}

func (n number) String() string { return fmt.Sprintf("%s:%#x", n.Type, n.Bits) }

func (n number) float() float64 { return math.Float64frombits(n.Bits) }

// hostResults is what every host function computes: a hash of its arguments.
func hostResults(sig signature, args []number) (results []number) {
	hash := uint64(1)
	for _, a := range args {
		hash = (hash ^ a.Bits ^ hash>>29) * 0x9e3779b97f4a7c15
	}
	for _, t := range sig.Results {
		switch hash = hash*6364136223846793005 + 1; t {
		case i32:
			results = append(results, number{t, hash >> 32})
		case i64:
			results = append(results, number{t, hash})
		default:
			results = append(results, floatNumber(t, float64(int16(hash>>48))))
		}
	}
	return results
}

// outcome is how a call ended.
type outcome struct {
	Results []number
	Trap    pith.TrapKind
	Frames  []frame
}

// wasmtimeDepth is how many frames Wasmtime keeps.
const wasmtimeDepth = 20

type frame struct{ Function, Offset uint32 }

func (o outcome) String() string {
	if o.Trap != 0 {
		return fmt.Sprintf("%v at %#x", o.Trap, o.Frames)
	}
	return fmt.Sprint(o.Results)
}

func (o outcome) equal(other outcome) bool {
	return o.Trap == other.Trap && slices.Equal(o.Frames, other.Frames) && slices.Equal(o.Results, other.Results)
}

func (o outcome) ending() string {
	if o.Trap != 0 {
		return o.Trap.String()
	}
	return "return"
}

// instance is a program in one engine.
type instance interface {
	call(name string, args []number) (outcome, error)
	withMemory(use func([]byte))
	close()
}

func convert[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = f(x)
	}
	return to
}
