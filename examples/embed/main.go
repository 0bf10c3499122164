// Command embed compiles a small module and calls it: a host function, a typed call, a trap and a
// timeout. Run it with
//
//	go run ./examples/embed
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/pithwasm/pith"
)

//go:embed guest.wasm
var guest []byte

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// text is the parameters of the guest's import: two i32.
type text struct{ Address, Length uint32 }

func printText(c *pith.Caller, t text) (struct{}, error) {
	b, ok := c.Memory().View(uint64(t.Address), uint64(t.Length))
	if !ok {
		return struct{}{}, errors.New("the text is outside the guest's memory")
	}
	_, err := fmt.Printf("the guest says %q\n", b)
	return struct{}{}, err
}

func run(ctx context.Context) error {
	img, err := pith.Compile(ctx, guest, nil)
	if err != nil {
		return err
	}
	defer img.Close()

	var imports pith.Imports
	imports.Define("host", "print", pith.HostFunc(printText))
	inst, err := img.Instantiate(ctx, &imports)
	if err != nil {
		return err
	}
	defer inst.Close()

	if _, err := inst.Call(ctx, "greet"); err != nil {
		return err
	}

	fib, err := pith.Bind[int32, int64](inst.Func("fib"))
	if err != nil {
		return err
	}
	n, err := fib(ctx, 30)
	if err != nil {
		return err
	}
	fmt.Println("fib(30) =", n)

	// A trap says what went wrong and where. The instance stays usable.
	_, err = inst.Call(ctx, "average", pith.I32(10), pith.I32(0))
	if trap, ok := errors.AsType[*pith.Trap](err); ok {
		fmt.Println("average(10, 0) trapped:", trap.Kind)
		for _, f := range trap.Frames() {
			fmt.Printf("  in %s, at offset %#x of guest.wasm\n", f.Name, f.Offset)
		}
	}

	// A context stops even a guest that never calls the host.
	ctx, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	_, err = inst.Call(ctx, "spin")
	fmt.Println("spin timed out:", errors.Is(err, context.DeadlineExceeded))
	return nil
}
