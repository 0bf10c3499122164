// Host is the least that does with Wasmtime what "pith run" does with an image: it opens a compiled module, gives
// it WASI, and calls _start.
package main

import (
	"fmt"
	"os"

	"github.com/bytecodealliance/wasmtime-go/v48"
)

func main() {
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "host:", err)
		os.Exit(1)
	}
}

func run(path string) error {
	engine := wasmtime.NewEngine()
	module, err := wasmtime.NewModuleDeserializeFile(engine, path)
	if err != nil {
		return err
	}
	linker, store, config := wasmtime.NewLinker(engine), wasmtime.NewStore(engine), wasmtime.NewWasiConfig()
	if err := linker.DefineWasi(); err != nil {
		return err
	}
	config.InheritStdin()
	config.InheritStdout()
	config.InheritStderr()
	store.SetWasi(config)
	instance, err := linker.Instantiate(store, module)
	if err != nil {
		return err
	}
	_, err = instance.GetFunc(store, "_start").Call(store)
	return err
}
