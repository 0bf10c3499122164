//go:build cgo

package differential

import (
	"fmt"
	"math"
	"slices"

	"github.com/pithwasm/pith"
)

// number is a value of a numeric type. All NaNs have the same bits.
type number struct {
	valType
	bits uint64
}

func floatNumber(t valType, x float64) number {
	if x != x {
		x = math.NaN()
	}
	return number{t, math.Float64bits(x)}
}

func (n number) String() string { return fmt.Sprintf("%s:%#x", n.valType, n.bits) }

func (n number) float() float64 { return math.Float64frombits(n.bits) }

// hostResults is what every host function computes: a hash of its arguments.
func hostResults(sig signature, args []number) (results []number) {
	hash := uint64(1)
	for _, a := range args {
		hash = (hash ^ a.bits ^ hash>>29) * 0x9e3779b97f4a7c15
	}
	for _, t := range sig.results {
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
	results []number
	trap    pith.TrapKind
	frames  []frame
}

type frame struct{ function, offset uint32 }

func (o outcome) String() string {
	if o.trap != 0 {
		return fmt.Sprintf("%v at %#x", o.trap, o.frames)
	}
	return fmt.Sprint(o.results)
}

func (o outcome) equal(other outcome) bool {
	return o.trap == other.trap && slices.Equal(o.frames, other.frames) && slices.Equal(o.results, other.results)
}

func (o outcome) ending() string {
	if o.trap != 0 {
		return o.trap.String()
	}
	return "return"
}

// instance is a program in one engine.
type instance interface {
	call(name string, args []number) (outcome, error)
	memory() []byte
	close()
}

func convert[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = f(x)
	}
	return to
}
