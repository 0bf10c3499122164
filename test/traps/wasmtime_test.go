//go:build cgo

package traps

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/bytecodealliance/wasmtime-go/v48"
)

// A place is a wasm frame as all engines know it.
type place struct{ function, offset uint32 }

func (p place) String() string { return fmt.Sprintf("%d@%#x", p.function, p.offset) }

// wasmtimeDepth is how many frames Wasmtime keeps. Its C API has no way to raise that.
const wasmtimeDepth = 20

type oracle struct {
	engine *wasmtime.Engine
	module *wasmtime.Module
}

// newOracle takes a module without names, so that Wasmtime prints indexes.
func newOracle(t *testing.T, stripped []byte) oracle {
	engine := wasmtime.NewEngine()
	t.Cleanup(engine.Close)
	module := must(wasmtime.NewModule(engine, stripped))
	t.Cleanup(module.Close)
	return oracle{engine, module}
}

// Only its message has the frames of an exit, so that is what is read for traps too.
var wasmtimeFrame = regexp.MustCompile(`(?m)^ *\d+: +(?:0x(\w+) - )?.*<wasm function (\d+)>`)

// crash runs the program, and returns where it stopped and Wasmtime's whole message.
func (o oracle) crash(t *testing.T, args []string) (stack []place, message string) {
	store, linker, config := wasmtime.NewStore(o.engine), wasmtime.NewLinker(o.engine), wasmtime.NewWasiConfig()
	defer store.Close()
	defer linker.Close()
	config.SetArgv(args)
	store.SetWasi(config)
	if err := linker.DefineWasi(); err != nil {
		t.Fatal(err)
	}
	_, err := must(linker.Instantiate(store, o.module)).GetFunc(store, "_start").Call(store)
	if err == nil {
		t.Fatal("Wasmtime ran it to the end")
	}
	for _, m := range wasmtimeFrame.FindAllStringSubmatch(err.Error(), -1) {
		stack = append(stack, place{uint32(must(strconv.ParseUint(m[2], 10, 32))), uint32(must(strconv.ParseUint("0"+m[1], 16, 32)))})
	}
	return stack, err.Error()
}
