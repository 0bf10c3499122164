//go:build cgo

package differential

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pithwasm/pith/internal/testenv"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the seed of the first program")
	programs  = flag.Uint64("programs", 1000, "how many programs to generate")
	timeLimit = flag.Duration("time", 0, "stop after this long, and name the next seed")
	workers   = flag.Int("workers", runtime.GOMAXPROCS(0), "how many programs to compare at once")
	announce  = flag.Bool("announce", false, "print each seed first, to find one that crashes the process")
	only      = flag.String("source", "", "make every program with this source: general, edges, nans, wasm-opt or objects")
)

// batchSize is how many programs there are to a line of progress.
const batchSize = 5000

// A source makes programs.
type source func(ctx context.Context, seed uint64) (program, error)

var sources = map[string]source{"general": generalProgram, "edges": edgeProgram, "nans": nanProgram, "wasm-opt": binaryenProgram, "objects": objectProgram}

// sourceOf shares out the seeds. A program of the package's own generators costs a fraction of the others.
func sourceOf(seed uint64) string {
	switch {
	case *only != "":
		return *only
	case seed%200 == 199:
		return "objects"
	case seed%40 == 10:
		return "wasm-opt"
	case showsNaNs(seed) && seed%4 == 1:
		return "nans"
	case seed%3 == 1:
		return "edges"
	}
	return "general"
}

// tally counts things by name.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = make(map[string]int)
	}
	t.counts[name]++
}

func (t *tally) String() string {
	return strings.Join(convert(slices.Sorted(maps.Keys(t.counts)), func(name string) string {
		return fmt.Sprint(name, " ", t.counts[name])
	}), ", ")
}

// campaign compares the programs of consecutive seeds, until one disagrees.
type campaign struct {
	*testing.T
	start                                       time.Time
	sources, builds, kinds, references, endings tally
}

// This is the part of TestGeneratedPrograms that is quick, and needs no wasm-opt.
func TestTheFirstProgramsOfTheOwnGenerators(t *testing.T) {
	testenv.NeedRuntime(t)
	defer func(source string) { *only = source }(*only)
	for _, *only = range []string{"general", "edges"} {
		(&campaign{T: t, start: time.Now()}).run(0, 100)
	}
}

func TestGeneratedPrograms(t *testing.T) {
	testenv.NeedRuntime(t)
	testenv.Tool(t, "wasm-opt")
	if *only != "" && sources[*only] == nil {
		t.Fatalf("no source is called %q", *only)
	}
	defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))

	c, next, end := &campaign{T: t, start: time.Now()}, *firstSeed, *firstSeed+*programs
	for next < end && !c.isOver() {
		if next = c.run(next, min(next+batchSize, end)); t.Failed() {
			return
		}
		done := next - *firstSeed
		t.Logf("%d programs in a row agree, %.0f a second; to go on, -seed %d", done, float64(done)/time.Since(c.start).Seconds(), next)
	}
	t.Logf("\nprograms: %v\nbuilds: %v\nkinds: %v\nreferences: %v\ncalls: %v", &c.sources, &c.builds, &c.kinds, &c.references, &c.endings)
}

func (c *campaign) isOver() bool {
	return c.Failed() || *timeLimit > 0 && time.Since(c.start) > *timeLimit
}

// run compares the seeds from first up to end, and returns the first that it did not get to.
func (c *campaign) run(first, end uint64) uint64 {
	var (
		next atomic.Uint64
		wg   sync.WaitGroup
	)
	next.Store(first)
	for range *workers {
		wg.Go(func() {
			for !c.isOver() {
				seed := next.Add(1) - 1
				if seed >= end {
					return
				}
				c.try(seed)
			}
		})
	}
	wg.Wait()
	return min(next.Load(), end)
}

func (c *campaign) try(seed uint64) {
	if *announce {
		fmt.Println("trying -seed", seed)
	}
	source := sourceOf(seed)
	p, err := sources[source](c.Context(), seed)
	if err != nil {
		c.Errorf("-seed %d gives no program: %v", seed, err)
		return
	}
	builds := buildsOf(seed, p)
	compare := check
	if countsFuel(seed) || p.showsNaNs {
		compare = fuelCheck{seed}.check
	}
	reference, endings, err := compare(c.Context(), p, builds)
	if err != nil {
		c.Errorf("-seed %d disagrees (%s, %d bytes, which -artifacts keeps): %v", seed, source, len(p.binary), err)
		c.keep(fmt.Sprint(seed, ".wasm"), p.binary)
		if p.text != "" {
			c.keep(fmt.Sprint(seed, ".wat"), []byte(p.text))
		}
		return
	}
	c.sources.add(source)
	c.references.add(reference)
	for _, b := range builds {
		c.builds.add(b.name)
		c.kinds.add(b.kind())
	}
	for _, o := range endings {
		c.endings.add(o.ending())
	}
}

func (c *campaign) keep(name string, contents []byte) {
	if err := os.WriteFile(filepath.Join(c.ArtifactDir(), name), contents, 0o666); err != nil {
		c.Error(err)
	}
}
