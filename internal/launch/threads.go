package launch

import (
	"errors"
	"strconv"
)

// defaultThreads is one for each core of a large machine. Their stacks can come to 1 GiB.
const defaultThreads = 128

// Threads is the value of --max-threads.
type Threads struct {
	most  int
	given bool
}

// Set implements Value.
func (t *Threads) Set(text string) error {
	most, err := strconv.ParseUint(text, 10, 29)
	if err != nil {
		return errors.New("give a whole number from 0 to 536870911")
	}
	*t = Threads{int(most), true}
	return nil
}

func (t *Threads) String() string {
	if !t.given {
		return ""
	}
	return strconv.Itoa(t.most)
}

// Type implements Value.
func (t *Threads) Type() string { return "number" }

func (t *Threads) limit() int {
	if !t.given {
		return defaultThreads
	}
	return t.most
}
