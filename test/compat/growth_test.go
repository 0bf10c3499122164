package compat

import (
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/image"
)

// A contract is what the images of one folder, or of several, need of a runtime.
type contract struct {
	features []image.Feature
	services []abi.Service
	traps    []string // the names of the exports that raise them
}

func contractOf(img *image.Image) contract {
	c := contract{features: img.Requires}
	for _, s := range img.Program.Services {
		c.services = append(c.services, s.Service)
	}
	for _, e := range img.Program.Exports {
		if strings.HasPrefix(e.Name, "trap ") {
			c.traps = append(c.traps, e.Name)
		}
	}
	return c
}

func (c *contract) add(other contract) {
	c.features, c.services, c.traps = append(c.features, other.features...), append(c.services, other.services...), append(c.traps, other.traps...)
}

// unannounced lists what an image needs that a runtime with the contract c lacks, and would not refuse by name.
func (c *contract) unannounced(img contract) (parts []string) {
	isNew := func(f image.Feature) bool { return f != "" && !slices.Contains(c.features, f) }
	for _, s := range img.services {
		announced := isNew(image.ServiceFeature(s))
		if s.Group() == abi.MeterServices { // Either of two features brings these.
			announced = slices.ContainsFunc(img.features, func(f image.Feature) bool {
				return isNew(f) && (f == image.FeatureExplicit || f == image.FeatureFuel)
			})
		}
		if !slices.Contains(c.services, s) && !announced {
			parts = append(parts, "service "+s.String())
		}
	}
	for _, trap := range img.traps {
		if !slices.Contains(c.traps, trap) && !slices.ContainsFunc(img.features, isNew) {
			parts = append(parts, trap)
		}
	}
	return parts
}

// Every service and trap has a fixture, so the folders, in order, say when each came.
func TestNewServicesAndTrapsComeWithNewFeatures(t *testing.T) {
	var earlier, all contract
	var folder string
	for _, f := range fixtures() {
		if f.dir != folder {
			earlier, folder = all, f.dir
		}
		c := contractOf(must(image.Load([]byte(read(f.image())), image.OpenOptions{})))
		if parts := earlier.unannounced(c); earlier.features != nil && parts != nil {
			t.Errorf("%s has %q, but no new feature for an earlier Pith to refuse it by", f.image(), parts)
		}
		all.add(c)
	}
}

func TestWhatCountsAsUnannounced(t *testing.T) {
	old := contract{features: []image.Feature{image.FeatureHeap}, services: []abi.Service{abi.ServiceAllocate}, traps: []string{"trap old"}}
	next := contract{
		features: old.features, traps: []string{"trap old", "trap new"},
		services: []abi.Service{abi.ServiceAllocate, abi.ServiceMemoryGrow, abi.ServiceArrayCopy, abi.ServiceThrow},
	}
	want := []string{"service memory.grow", "service array.copy", "trap new"}
	if got := old.unannounced(next); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	next.features = []image.Feature{image.FeatureHeap, image.FeatureExceptions}
	if got := old.unannounced(next); !slices.Equal(got, want[:2]) {
		t.Errorf("with a new feature, got %q, want %q", got, want[:2])
	}
}
