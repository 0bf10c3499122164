package symbolize_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/pithwasm/pith/symbolize"
)

const wasmtimeLog = `error while executing at wasm backtrace:
    0:    0x21c - <unknown>!<wasm function 8>
    1:    0x22a - <unknown>!<wasm function 9>
`

func ExampleSymbolizer_Log() {
	s, err := symbolize.New(symbolize.Options{Modules: []string{"testdata/crash.wasm"}})
	if err != nil {
		log.Fatal(err)
	}
	if err := s.Log(context.Background(), os.Stdout, strings.NewReader(wasmtimeLog)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// error while executing at wasm backtrace:
	//     #0 peek at crash.c:6:10 (inlined) [func=8 wasm=0x21c]
	//     #0 level3 at crash.c:10:21 [func=8 wasm=0x21c]
	//     #1 level2 at crash.c:14:10 [func=9 wasm=0x22a]
}

// A fingerprint groups the crashes that have one cause and the same functions, across builds.
func ExampleSymbolizer_Traces() {
	s, err := symbolize.New(symbolize.Options{Modules: []string{"testdata/crash.wasm"}})
	if err != nil {
		log.Fatal(err)
	}
	counts := map[string]int{}
	err = s.Traces(context.Background(), strings.NewReader(wasmtimeLog+wasmtimeLog), func(t symbolize.Trace) error {
		counts[t.Fingerprint()]++
		fmt.Printf("crash %d in %s\n", counts[t.Fingerprint()], t.Frames[0].Name)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// crash 1 in peek
	// crash 2 in peek
}
