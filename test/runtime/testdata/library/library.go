// Library is a host that is built for a C program to link.
package main

import "C"

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"runtime/pprof"
	"time"

	"github.com/pithwasm/pith"
)

// RunGuest prints how each export of an image ends. It empties the file first, which must not matter.
//
//export RunGuest
func RunGuest(path *C.char) {
	img, err := pith.Open(C.GoString(path), nil)
	if err != nil {
		log.Fatal(err)
	}
	inst, err := img.Instantiate(context.Background(), nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := os.Truncate(C.GoString(path), 0); err != nil {
		log.Fatal(err)
	}
	if err := pprof.StartCPUProfile(io.Discard); err != nil {
		log.Fatal(err)
	}
	defer pprof.StopCPUProfile()
	for _, export := range img.Exports() {
		ctx := context.Background()
		if export.Name == "spin" {
			var cancel func()
			ctx, cancel = context.WithTimeout(ctx, 100*time.Millisecond)
			defer cancel()
		}
		_, err := inst.Call(ctx, export.Name, pith.I32(0))
		fmt.Printf("%v; ", err.(*pith.Trap).Kind)
	}
}

func main() {}
