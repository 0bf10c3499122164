//go:build ((linux || (darwin && !ios) || freebsd) && (amd64 || arm64)) || (windows && amd64)

package pith_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/pithwasm/pith"
)

// compileGuest compiles the module of examples/embed/guest.wat.
func compileGuest() *pith.Image {
	wasm, err := os.ReadFile("examples/embed/guest.wasm")
	if err != nil {
		log.Fatal(err)
	}
	img, err := pith.Compile(context.Background(), wasm, nil)
	if err != nil {
		log.Fatal(err)
	}
	return img
}

// instantiateGuest returns an instance of that module whose import does nothing.
func instantiateGuest() *pith.Instance {
	img := compileGuest()
	defer img.Close() // The instance keeps what it needs.
	var imports pith.Imports
	imports.Define("host", "print", pith.HostFunc(func(*pith.Caller, struct{ _, _ uint32 }) (struct{}, error) {
		return struct{}{}, nil
	}))
	inst, err := img.Instantiate(context.Background(), &imports)
	if err != nil {
		log.Fatal(err)
	}
	return inst
}

func ExampleInstance_Call() {
	inst := instantiateGuest()
	defer inst.Close()

	results, err := inst.Call(context.Background(), "average", pith.I32(12), pith.I32(4))
	fmt.Println(results, err)
	// Output: [3] <nil>
}

func ExampleBind() {
	inst := instantiateGuest()
	defer inst.Close()

	type params struct{ Sum, Count int32 }
	average, err := pith.Bind[params, int32](inst.Func("average"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(average(context.Background(), params{Sum: 12, Count: 4}))
	// Output: 3 <nil>
}

func ExampleHostFunc() {
	ctx := context.Background()
	img := compileGuest()
	defer img.Close()

	// One definition serves every instance, and finds each one's own state through the Caller.
	type text struct{ Address, Length uint32 }
	var imports pith.Imports
	imports.Define("host", "print", pith.HostFunc(func(c *pith.Caller, t text) (struct{}, error) {
		b, ok := c.Memory().View(uint64(t.Address), uint64(t.Length))
		if !ok {
			return struct{}{}, errors.New("bad pointer")
		}
		out, _ := pith.State[*strings.Builder](c.Instance())
		out.Write(b)
		return struct{}{}, nil
	}))

	var out strings.Builder
	inst, err := img.Instantiate(ctx, &imports, pith.WithState(&out))
	if err != nil {
		log.Fatal(err)
	}
	defer inst.Close()
	if _, err := inst.Call(ctx, "greet"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.String())
	// Output: Hello from WebAssembly!
}

func ExampleWithMemoryAllocator() {
	ctx := context.Background()
	wasm, err := os.ReadFile("examples/embed/guest.wasm")
	if err != nil {
		log.Fatal(err)
	}
	img, err := pith.Compile(ctx, wasm, &pith.CompileOptions{Checks: "explicit"})
	if err != nil {
		log.Fatal(err)
	}
	defer img.Close()

	var text []byte
	var imports pith.Imports
	imports.Define("host", "print", pith.HostFunc(func(c *pith.Caller, p struct{ Address, Length uint32 }) (struct{}, error) {
		text, _ = c.Memory().View(uint64(p.Address), uint64(p.Length))
		return struct{}{}, nil
	}))
	inst, err := img.Instantiate(ctx, &imports, pith.WithMemoryAllocator(pith.SliceAllocator))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := inst.Call(ctx, "greet"); err != nil {
		log.Fatal(err)
	}
	inst.Close()
	fmt.Printf("%s\n", text) // The memory was a Go slice, so the view is still valid.
	// Output: Hello from WebAssembly!
}

// A fixedBuffer is all that a memory will ever have, so that never moves.
type fixedBuffer []byte

func (b fixedBuffer) Resize(size uint64) ([]byte, error) {
	if size > uint64(len(b)) {
		return nil, errors.New("the buffer is full")
	}
	return b, nil
}

func (fixedBuffer) Free() {}

func ExampleMemoryAllocator() {
	store := pith.NewStore(pith.Limits{})
	defer store.Close()
	buffer := make(fixedBuffer, 2*pith.PageSize, 3*pith.PageSize) // No secret follows it.
	memory, err := store.NewMemoryFrom(pith.MemoryType{Min: 1}, func(pith.MemoryType) (pith.MemoryBuffer, error) {
		return buffer, nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(memory.Grow(1))
	fmt.Println(memory.Grow(1))
	fmt.Println(memory.WriteAt([]byte("hi"), pith.PageSize))
	fmt.Printf("%s\n", buffer[pith.PageSize:][:2])
	// Output:
	// 1 <nil>
	// 0 cannot make a memory of 196608 bytes: the buffer is full
	// 2 <nil>
	// hi
}

func ExampleTrap() {
	inst := instantiateGuest()
	defer inst.Close()

	_, err := inst.Call(context.Background(), "average", pith.I32(12), pith.I32(0))
	var trap *pith.Trap
	if errors.As(err, &trap) {
		fmt.Println(trap.Kind)
		for _, f := range trap.Frames() {
			fmt.Println(f.Func, f.Name)
		}
	}
	// Output:
	// integer divide by zero
	// 3 divide
	// 4 average
}

func ExampleFunc_Call_timeout() {
	inst := instantiateGuest()
	defer inst.Close()

	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	_, err := inst.Func("spin").Call(ctx)
	fmt.Println(errors.Is(err, context.DeadlineExceeded))
	// Output: true
}

func ExampleStore_SetFuel() {
	ctx := context.Background()
	wasm, err := os.ReadFile("examples/embed/guest.wasm")
	if err != nil {
		log.Fatal(err)
	}
	img, err := pith.Compile(ctx, wasm, &pith.CompileOptions{Fuel: true})
	if err != nil {
		log.Fatal(err)
	}
	defer img.Close()
	var imports pith.Imports
	imports.Define("host", "print", pith.HostFunc(func(*pith.Caller, struct{ _, _ uint32 }) (struct{}, error) {
		return struct{}{}, nil
	}))
	inst, err := img.Instantiate(ctx, &imports)
	if err != nil {
		log.Fatal(err)
	}
	defer inst.Close()

	for _, n := range []int32{30, 10} {
		if err := inst.Store().SetFuel(10_000); err != nil {
			log.Fatal(err)
		}
		results, err := inst.Call(ctx, "fib", pith.I32(n))
		if trap, ok := errors.AsType[*pith.Trap](err); ok {
			fmt.Println(trap.Kind)
		} else if left, err := inst.Store().Fuel(); err == nil {
			fmt.Println(results[0].I64(), "for", 10_000-left, "fuel")
		}
	}
	// Output:
	// out of fuel
	// 55 for 1855 fuel
}

func ExampleImage_Exports() {
	img := compileGuest()
	defer img.Close()

	for _, e := range img.Exports() {
		fmt.Println(e.Name, e.Type)
	}
	// Output:
	// memory memory(min 1)
	// greet func()
	// fib func(i32) -> (i64)
	// average func(i32, i32) -> (i32)
	// spin func()
}

func ExampleLinkError() {
	img := compileGuest()
	defer img.Close()

	_, err := img.Instantiate(context.Background(), nil)
	fmt.Println(err)
	// Output:
	// cannot link the module's imports:
	//   "host" "print": unknown import: define a func(i32, i32)
}
