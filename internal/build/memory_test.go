package build

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/shapes"
	"github.com/pithwasm/pith/internal/testenv"
)

func TestTheMemoryLimitDecidesOnlyWhetherAModuleIsBuilt(t *testing.T) {
	testenv.Slow(t)
	var all []shapes.Shape
	for _, s := range shapes.All() {
		all = append(all, s.At(max(s.Size/500, 2)))
	}
	// The last is crowded, and so compiled twice.
	binary := shapes.Module(append(all, shapes.Named("locals across as many ifs").At(1500))...)
	for _, options := range []Options{{}, {Code: Code{Goal: GoalSize}}} {
		want, err := Compile(t.Context(), binary, Config{Options: options, Workers: 1})
		if err != nil {
			t.Fatal(err)
		}
		for _, workers := range []int{1, 3, 32} {
			config := Config{Options: options, Workers: workers, MemoryLimit: want.MemoryNeeded}
			if got, err := Compile(t.Context(), binary, config); err != nil {
				t.Errorf("%+v: %v", config, err)
			} else if !bytes.Equal(got.Image.Bytes(), want.Image.Bytes()) || got.MemoryNeeded != want.MemoryNeeded {
				t.Errorf("%+v: the image differs, or it needed %d bytes", config, got.MemoryNeeded)
			}
			config.MemoryLimit--
			if _, err := Compile(t.Context(), binary, config); !errors.Is(err, limit.Err) {
				t.Errorf("%+v: got %v", config, err)
			}
		}
	}
}

func TestARefusalNamesTheCostliestFunction(t *testing.T) {
	names := []byte("\x00\x0d\x04name\x01\x06\x01\x01\x03big")
	for _, s := range []shapes.Shape{shapes.Named("unsigned conversions").At(100_000), shapes.Named("suspend"), shapes.Named("nested blocks").At(200_000)} {
		_, err := Compile(t.Context(), slices.Concat(shapes.Module(s), names), Config{MemoryLimit: 32 << 20})
		if !errors.Is(err, limit.Err) || !strings.Contains(err.Error(), `more than 33554432 bytes of memory, and function 1 "big" takes the most`) {
			t.Errorf("%s: got %v", s, err)
		}
	}
}
