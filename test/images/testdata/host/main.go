// Command host runs an image and never compiles.
package main

import (
	"context"
	"log"
	"os"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/wasi"
)

func main() {
	img, err := pith.Open(os.Args[1], nil)
	if err == nil {
		err = wasi.Run(context.Background(), img, wasi.Config{Stdout: os.Stdout})
	}
	if err != nil {
		log.Fatal(err)
	}
}
