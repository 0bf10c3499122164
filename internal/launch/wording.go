package launch

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pithwasm/pith/internal/limit"
)

// flags has the flag that sets each limit. The others mean nothing to the command's user.
var flags = map[string]string{limit.Memories.Setting(): "--max-memory", limit.Heap.Setting(): "--max-heap", limit.Threads.Setting(): "--max-threads"}

// inCommandsWords makes an error name the flag behind a limit.
func inCommandsWords(err error) error {
	refusal, ok := errors.AsType[*limit.Error](err)
	if !ok {
		return err
	}
	words := limit.Describe(refusal.Resource.Name(), refusal.Wanted, refusal.Allowed, flags[refusal.Resource.Setting()])
	return errors.New(strings.Replace(err.Error(), refusal.Error(), words, 1))
}

// interruption returns why the command has stopped the guest, if err says that it has.
func (r *run) interruption(err error) (reason string, ok bool) {
	if sig, ok := errors.AsType[crashSignalError](err); ok {
		return string(sig), true
	}
	return fmt.Sprintf("timed out after %v (--timeout)", r.Timeout), errors.Is(err, context.DeadlineExceeded)
}
