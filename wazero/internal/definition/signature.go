package definition

import (
	"cmp"
	"fmt"

	"github.com/tetratelabs/wazero/api"
)

// The types that package api has no names for. Every reference to a function counts as a Funcref.
const (
	V128    api.ValueType = 0x7b
	Funcref api.ValueType = 0x70
	Exnref  api.ValueType = 0x69
)

// A Signature is the type of a function.
type Signature struct{ Params, Results []api.ValueType }

// Words returns how many words values of these types take.
func Words(types []api.ValueType) int {
	n := len(types)
	for _, t := range types {
		if t == V128 {
			n++
		}
	}
	return n
}

// CheckParams refuses the wrong number of words for a call's arguments.
func (s Signature) CheckParams(params []uint64) error {
	if want := Words(s.Params); len(params) != want {
		return fmt.Errorf("expected %d params, but passed %d", want, len(params))
	}
	return nil
}

// StackWords returns how many words a call needs, for its arguments and then for its results.
func (s Signature) StackWords() int { return max(Words(s.Params), Words(s.Results)) }

// ShortStack is the error for a call with fewer words than that.
func (s Signature) ShortStack(stack []uint64) error {
	return fmt.Errorf("need %d params, but stack size is %d", s.StackWords(), len(stack))
}

// Text spells the signature for an error, as in "i32i64_v".
func (s Signature) Text() string {
	spell := func(types []api.ValueType) (text string) {
		for _, t := range types {
			text += cmp.Or(map[api.ValueType]string{V128: "v128", Funcref: "funcref", Exnref: "exnref"}[t], api.ValueTypeName(t))
		}
		return cmp.Or(text, "v")
	}
	return spell(s.Params) + "_" + spell(s.Results)
}

// FormatValue returns the text of a value.
func FormatValue(t api.ValueType, word uint64) string {
	switch t {
	case api.ValueTypeI32:
		return fmt.Sprint(int32(word))
	case api.ValueTypeI64:
		return fmt.Sprint(int64(word))
	case api.ValueTypeF32:
		return fmt.Sprint(api.DecodeF32(word))
	case api.ValueTypeF64:
		return fmt.Sprint(api.DecodeF64(word))
	}
	return fmt.Sprintf("%#x", word)
}
