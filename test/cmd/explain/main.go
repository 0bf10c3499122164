// Command explain shows one function of a module after each step of the compiler.
//
//	go -C test run ./cmd/explain [-O size] [-target OS/ARCH] [-checks KIND] [-cpu LEVEL] [-fuel] APP.wasm INDEX
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/compiler"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

func main() {
	var request build.Request
	flag.StringVar(&request.Optimize, "O", "speed", "what to optimise for: speed or size")
	flag.StringVar(&request.Checks, "checks", "", "the kind of checks: guard or explicit")
	flag.StringVar(&request.CPU, "cpu", "", "the level of the processor")
	flag.BoolVar(&request.Fuel, "fuel", false, "count fuel")
	target := flag.String("target", image.DefaultTarget().String(), "what to compile for")
	flag.Parse()
	if err := explain(request, *target, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "explain:", err)
		os.Exit(1)
	}
}

func explain(request build.Request, targetName string, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: explain [-O size] [-target OS/ARCH] [-checks KIND] [-cpu LEVEL] [-fuel] APP.wasm INDEX")
	}
	options, err := request.Options()
	if err != nil {
		return err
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
	return compiler.Explain(context.Background(), os.Stdout, m, wasm.FuncIndex(index), compiler.Options{Arch: target.Arch(), CPU: options.CPU, Options: options.Plan()})
}
