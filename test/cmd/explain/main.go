// Command explain shows one function of a module after each step of the compiler.
//
//	go -C test run ./cmd/explain [-O size] [-target OS/ARCH] APP.wasm INDEX
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/compiler"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

func main() {
	level := flag.String("O", "speed", "what to optimise for: speed or size")
	target := flag.String("target", image.DefaultTarget().String(), "what to compile for")
	flag.Parse()
	if err := explain(*level, *target, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "explain:", err)
		os.Exit(1)
	}
}

func explain(level, targetName string, args []string) error {
	if len(args) != 2 || level != "speed" && level != "size" {
		return errors.New("usage: explain [-O size] [-target OS/ARCH] APP.wasm INDEX")
	}
	target, err := arch.ParseTarget(targetName)
	if err != nil {
		return err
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
	return compiler.Explain(context.Background(), os.Stdout, m, wasm.FuncIndex(index), compiler.Options{Arch: target.Arch(), Small: level == "size"})
}
