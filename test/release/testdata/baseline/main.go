// Command baseline is command runonly without Pith.
package main

import (
	"context"
	"log"
	"os"
)

func main() {
	_, err := os.ReadFile(os.Args[1])
	log.Fatal(err, context.Background().Err())
}
