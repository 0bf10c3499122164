// Command asking uses all that a host which only runs images leaves out. It compiles a module, runs the
// saved image with its debug file, and symbolizes the trap.
package main

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/symbolize"
)

func main() {
	ctx, path := context.Background(), os.Args[1]+".pith"
	check(must(pith.Compile(ctx, must(os.ReadFile(os.Args[1])), nil)).Save(path, nil))
	img := must(pith.Open(path, nil))
	crash := func() error {
		_, err := must(img.Instantiate(ctx, nil)).Call(ctx, "_start")
		return err
	}
	raw := crash().Error()
	check(img.LoadDebugFile(path + ".debug"))
	log.Print(crash())
	check(must(symbolize.New(symbolize.Options{DebugFiles: []string{path + ".debug"}})).Log(ctx, os.Stderr, strings.NewReader(raw)))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
