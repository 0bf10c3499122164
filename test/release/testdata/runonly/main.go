// Command runonly opens an image, gives it a host function, calls it and logs a trap.
package main

import (
	"context"
	"log"
	"os"

	"github.com/pithwasm/pith"
)

func main() {
	img, err := pith.Open(os.Args[1], nil)
	if err != nil {
		log.Fatal(err)
	}
	defer img.Close()
	var imports pith.Imports
	imports.Define("env", "double", pith.HostFunc(func(_ *pith.Caller, n int32) (int32, error) { return 2 * n, nil }))
	inst, err := img.Instantiate(context.Background(), &imports)
	if err != nil {
		log.Fatal(err)
	}
	defer inst.Close()
	log.Print(inst.Call(context.Background(), os.Args[2]))
}
