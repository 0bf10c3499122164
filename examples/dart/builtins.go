package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/pithwasm/pith"
)

type builtin func(*pith.Caller, arguments) (any, error)

// pure makes a builtin of a function that needs only its arguments, and cannot fail.
func pure(f func(arguments) any) builtin {
	return func(_ *pith.Caller, a arguments) (any, error) { return f(a), nil }
}

// builtins has the imports by name, as they are numbered in the .mjs file that Dart writes.
var builtins = map[string]builtin{
	"dart2wasm._29":  quote,
	"dart2wasm._30":  printLine,
	"dart2wasm._40":  pure(indexOf),
	"dart2wasm._42":  pure(split),
	"dart2wasm._156": pure(func(arguments) any { return rand.Float64() }),
	"dart2wasm._159": pure(func(arguments) any { return "Math" }),
	"dart2wasm._178": currentStack,
	"dart2wasm._179": pure(func(a arguments) any { return a.text(0) }),
	"dart2wasm._185": pure(func(arguments) any { return false }), // Nothing here is undefined.
	"dart2wasm._191": identical,
	"dart2wasm._192": pure(func(a arguments) any { return a[0] }),
	"dart2wasm._193": pure(numberKind),
	"dart2wasm._212": pure(func(a arguments) any { return a.text(0) }),
	"dart2wasm._221": pure(func(arguments) any { return nil }), // the stack of a JavaScript Error
	"dart2wasm._247": pure(func(a arguments) any { _, ok := a[0].([]any); return ok }),
	"dart2wasm._257": pure(func(a arguments) any { return len(a.list(0)) }),
	"dart2wasm._259": pure(element),
	"dart2wasm._315": formatInteger,
	"dart2wasm._316": formatInteger,
	"dart2wasm._317": pure(func(a arguments) any { return a.text(0) }),
}

func quote(_ *pith.Caller, a arguments) (any, error) {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(a.text(0).String())
	return newText(strings.TrimSuffix(b.String(), "\n")), err
}

func printLine(c *pith.Caller, a arguments) (any, error) {
	out, _ := pith.State[io.Writer](c.Instance())
	_, err := fmt.Fprintln(out, a.text(0))
	return nil, err
}

// currentStack stands for "new Error().stack".
func currentStack(c *pith.Caller, _ arguments) (any, error) {
	return c.SaveStack(), nil
}

func formatInteger(_ *pith.Caller, a arguments) (any, error) {
	n, ok := a[0].(int64)
	if !ok {
		n = int64(a.int(0))
	}
	radix := a.int(1)
	if radix < 2 || radix > 36 {
		return nil, fmt.Errorf("there is no radix %d", radix)
	}
	return newText(strconv.FormatInt(n, radix)), nil
}

// numberKind is 0 for null, 1 for a number and otherwise 2.
func numberKind(a arguments) any {
	switch a[0].(type) {
	case nil:
		return 0
	case float64, pith.I31:
		return 1
	}
	return 2
}

func identical(_ *pith.Caller, a arguments) (any, error) {
	switch left := a[0].(type) {
	case text:
		right, ok := a[1].(text)
		return ok && slices.Equal(left, right), nil
	case *pith.Object:
		right, _ := a[1].(*pith.Object)
		return left.Same(right)
	}
	return a[0] == a[1], nil
}
