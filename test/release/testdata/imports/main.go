// Command imports is command baseline with the standard packages that Pith imports and that have
// initialisers, which the linker keeps even if nothing calls them.
package main

import (
	"context"
	_ "crypto/rand"
	_ "crypto/sha256"
	_ "debug/elf"
	_ "encoding/json"
	"log"
	_ "net"
	"os"
)

func main() {
	_, err := os.ReadFile(os.Args[1])
	log.Fatal(err, context.Background().Err())
}
