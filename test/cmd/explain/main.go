// Command explain shows one function of a module after each step of the compiler.
//
//	go -C test run ./cmd/explain APP.wasm INDEX
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/pithwasm/pith/internal/compiler"
	"github.com/pithwasm/pith/internal/wasm"
)

func main() {
	if err := explain(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "explain:", err)
		os.Exit(1)
	}
}

func explain(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: explain APP.wasm INDEX")
	}
	index, err := strconv.ParseUint(args[1], 10, 32)
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	m, err := wasm.Decode(binary)
	if err != nil {
		return err
	}
	if index >= uint64(len(m.Funcs)) || m.IsImportedFunc(wasm.FuncIndex(index)) {
		return fmt.Errorf("the module defines no function %d", index)
	}
	return compiler.Explain(context.Background(), os.Stdout, m, wasm.FuncIndex(index), false)
}
