package runtime

import (
	"runtime"
	"runtime/debug"
	"slices"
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

func measureFootprint() (f footprint) {
	runtime.GC() // The second collection, which empties every sync.Pool, comes next.
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	f.HeapKiB, f.Goroutines = int(stats.HeapAlloc>>10), runtime.NumGoroutine()
	f.addSystems()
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
