//go:build amd64 || arm64

package runtime

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// A footprint is what a process holds while no guest is alive.
type footprint struct {
	// Guests has the mappings that look like Pith's: those that are executable, or that the kernel has
	// placed and that reserve no swap. All has every mapping.
	Guests, All                      mappings
	HeapKiB, Descriptors, Goroutines int
}

// mappings counts as resident only what has been written, since the pages of a program come and go.
type mappings struct{ Count, SizeKiB, ResidentKiB int }

func (m *mappings) add(other mappings) {
	m.Count, m.SizeKiB, m.ResidentKiB = m.Count+other.Count, m.SizeKiB+other.SizeKiB, m.ResidentKiB+other.ResidentKiB
}

// shadowEnd is above the race detector's shadow memory, and below where the kernel places mappings.
const shadowEnd = 0x4000_0000_0000

func measureFootprint() (f footprint) {
	runtime.GC() // The second collection, which empties every sync.Pool, comes next.
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	f.HeapKiB, f.Goroutines = int(stats.HeapAlloc>>10), runtime.NumGoroutine()
	_, f.Descriptors = usage()
	var m mappings
	var start, end uint64
	for line := range strings.Lines(string(must(os.ReadFile("/proc/self/smaps")))) {
		switch fields := strings.Fields(line); {
		case !strings.HasSuffix(fields[0], ":"):
			must(fmt.Sscanf(fields[0], "%x-%x", &start, &end))
			m = mappings{Count: 1, SizeKiB: int((end - start) >> 10)}
		case fields[0] == "Anonymous:":
			must(fmt.Sscan(fields[1], &m.ResidentKiB))
		case fields[0] == "VmFlags:": // the last line of a mapping
			if f.All.add(m); slices.Contains(fields, "ex") || slices.Contains(fields, "nr") && start >= shadowEnd {
				f.Guests.add(m)
			}
		}
	}
	return f
}

// exceeds allows the guests' mappings not one more page of address space than has been viewed. The rest
// varies a little, since Go keeps memory for reuse and the kernel joins mappings that touch.
func (f footprint) exceeds(before footprint, rounds, viewedKiB int) bool {
	slack := mappings{Count: 32, ResidentKiB: 3 << 10}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		// The detector never frees about 600 bytes for each goroutine that has run, as the timers of a round do.
		slack.add(mappings{Count: 32 + rounds/1000, ResidentKiB: 16<<10 + rounds})
	}
	return f.Guests.SizeKiB > before.Guests.SizeKiB+viewedKiB || f.Guests.ResidentKiB > before.Guests.ResidentKiB+256 ||
		f.All.Count > before.All.Count+slack.Count || f.All.ResidentKiB > before.All.ResidentKiB+slack.ResidentKiB ||
		f.HeapKiB > before.HeapKiB+128 || f.Descriptors > before.Descriptors || f.Goroutines > before.Goroutines+4
}

// startThreads leaves Go with n idle threads, so that it need not map the stacks of new ones later.
func startThreads(n int) {
	var locked, ended sync.WaitGroup
	locked.Add(n)
	for range n {
		ended.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	ended.Wait()
}
