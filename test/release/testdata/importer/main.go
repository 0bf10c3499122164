// Command importer compiles a module that crashes, runs its saved image, and symbolizes the log.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/symbolize"
	"github.com/pithwasm/pith/wasi"
)

func main() {
	ctx := context.Background()
	module, err := os.ReadFile(os.Args[1])
	check(err)
	compiled, err := pith.Compile(ctx, module, nil)
	check(err)
	check(compiled.Save("app.pith", nil))
	img, err := pith.Open("app.pith", nil)
	check(err)
	crash := fmt.Sprintln(wasi.Run(ctx, img, wasi.Config{}))
	symbolizer, err := symbolize.New(symbolize.Options{DebugFiles: []string{"app.pith.debug"}})
	check(err)
	check(symbolizer.Log(ctx, os.Stdout, strings.NewReader(crash)))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
