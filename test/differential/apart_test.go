package differential

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// On about one in a few hundred of the programs that test the collector, Wasmtime's own collector
// never returns, and takes a gigabyte every second. Nothing in its process can stop it, so each such
// program is compared in a process of its own.

var isApart = flag.Bool("apart", false, "this process is there to compare one program, and ends if Wasmtime runs away")

const (
	// patience is how long Wasmtime gets in such a process, and gaveUp the exit code after that.
	patience = 3 * time.Second
	gaveUp   = 75
)

var errNoVerdict = errors.New("no answer from Wasmtime")

// limitWasmtime ends a process that is apart, unless the result is called in time.
func limitWasmtime() (done func() bool) {
	return time.AfterFunc(patience, func() {
		if *isApart {
			os.Exit(gaveUp)
		}
	}).Stop
}

func (c *campaign) checkApart(seed uint64) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := exec.CommandContext(c.Context(), self, "-test.run=^TestGeneratedPrograms$", "-apart", "-programs=1", fmt.Sprint("-seed=", seed))
	switch output, err := child.CombinedOutput(); {
	case err == nil:
		return nil
	case child.ProcessState.ExitCode() == gaveUp:
		return errNoVerdict
	default:
		return fmt.Errorf("%w: %s", err, output)
	}
}
