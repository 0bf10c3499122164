package pith

import "time"

// A CallCount is what an instance has counted of one function.
type CallCount struct {
	// Func is the function's index in its module. Name is as in a [Frame].
	Func uint32
	Name string
	// Calls counts every call, also those that did not return.
	Calls uint64
	// Total is the wall-clock time for which the function was on the stack, counted once however
	// deeply it recursed. Children is the part of it that was spent in other functions.
	Total, Children time.Duration
}

// CallCounts lists, by index, the functions that the instance has called so far, imports included.
// It returns nil unless the image was compiled with [CompileOptions.PerfProfiling].
func (inst *Instance) CallCounts() ([]CallCount, error) {
	store := inst.vm().Store()
	if err := store.Lock(); err != nil {
		return nil, err
	}
	defer store.Unlock()
	var counts []CallCount
	for _, c := range inst.vm().CallCounts() {
		counts = append(counts, CallCount(c))
	}
	return counts, nil
}
