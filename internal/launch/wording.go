package launch

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pithwasm/pith/internal/limit"
)

// flags has the flag that sets each field of pith.Limits. The other fields mean nothing to the command's user.
var flags = map[string]string{limit.Memories.Setting(): "--max-memory", limit.Heap.Setting(): "--max-heap"}

// inCommandsWords makes an error name the flag behind a limit.
func inCommandsWords(err error) error {
	refusal, ok := errors.AsType[*limit.Error](err)
	if !ok {
		return err
	}
	words := limit.Describe(refusal.Resource.Name(), refusal.Wanted, refusal.Allowed, flags[refusal.Resource.Setting()])
	return errors.New(strings.Replace(err.Error(), refusal.Error(), words, 1))
}

func (r *run) timedOut() string {
	return fmt.Sprintf("timed out after %v (--timeout)", r.Timeout)
}
