package vm

// ticks reads the time-stamp counter, the clock of abi.Counters.
func ticks() uint64
