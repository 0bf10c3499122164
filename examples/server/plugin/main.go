//go:build wasip1

// Plugin counts the words of a request. It is a reactor, so build it with -buildmode=c-shared.
package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

// Variables are set up by _initialize, which runs once, before the snapshot.
var (
	word = regexp.MustCompile(`\pL+`)
	// counts is never cleared, and need not be: every request starts from the snapshot.
	counts = map[string]int{}
)

// handle reads a request's body from standard input, and writes the response to standard output.
//
//go:wasmexport handle
func handle() {
	body, err := io.ReadAll(os.Stdin)
	if err != nil {
		panic(err)
	}
	for _, w := range word.FindAllString(string(body), -1) {
		counts[strings.ToLower(w)]++
	}
	commonestFirst := func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }
	for _, w := range slices.SortedFunc(maps.Keys(counts), commonestFirst) {
		fmt.Println(counts[w], w)
	}
}

func main() {}
