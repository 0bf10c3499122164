// Command wat2wasm assembles the WebAssembly text on its standard input, and writes the binary
// module to its standard output. It does not validate.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/pithwasm/pith/internal/wat"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "wat2wasm:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) > 1 {
		return errors.New("usage: wat2wasm < IN.wat > OUT.wasm")
	}
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	binary, err := wat.Assemble(string(text))
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(binary)
	return err
}
