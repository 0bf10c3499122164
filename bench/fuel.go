package main

import (
	"slices"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/pithwasm/pith"
)

// ampleFuel is more than any program uses.
const ampleFuel = 1 << 62

var (
	fuelImage     = compiledWith("--fuel", pith.CompileOptions{Fuel: true})
	fuelNaNsImage = compiledWith("--fuel --canonical-nans", pith.CompileOptions{Fuel: true, CanonicalNaNs: true})
	fuelWasmtime  = &engineKind{name: "wasmtime-fuel", create: newWasmtimeWithFuel, module: wasmtimePath}
	fuelKinds     = []*engineKind{fuelImage, fuelNaNsImage, fuelWasmtime}
)

func newWasmtimeWithFuel(dir string) (engine, error) {
	config := wasmtime.NewConfig()
	config.SetConsumeFuel(true)
	e, err := makeWasmtime(dir, config)
	e.countsFuel = true
	return e, err
}

// measureFuel compares each engine that counts fuel with itself when it does not.
func (s *session) measureFuel() []*table {
	sizes, times := s.compareKinds("Fuel", []*engineKind{plainImage, fuelImage, fuelNaNsImage})
	tables := []*table{sizes.withMean(), times.withMean()}
	if i := slices.IndexFunc(s.contenders, func(c contender) bool { return c.name == baselineName }); i >= 0 {
		_, times = s.compareKinds("Wasmtime's fuel", []*engineKind{s.contenders[i].engineKind, fuelWasmtime})
		tables = append(tables, times.withMean())
	}
	return tables
}
