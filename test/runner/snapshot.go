package runner

import (
	"context"
	"errors"
	"math/bits"

	"github.com/pithwasm/pith"
)

// snapshotEvery is for how many of an instance's first actions it is replaced each time. Later, that is done ever more rarely.
const snapshotEvery = 32

// replaceBySnapshot goes on with an instance of inst's snapshot, unless others may share inst's state or that cannot be kept.
func (r *runner) replaceBySnapshot(ctx context.Context, inst *instance) error {
	inst.actions++
	if inst.isRegistered || inst.actions > snapshotEvery && bits.OnesCount(inst.actions) > 1 {
		return nil
	}
	img, err := inst.Snapshot()
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	} else if err != nil {
		return err
	}
	defer img.Close()
	if !r.linked {
		if err := errors.Join(r.store.Close(), r.newStore()); err != nil {
			return err
		}
	}
	*r.options.Snapshots++
	inst.Instance, err = img.Instantiate(ctx, &r.imports, pith.WithStore(r.store))
	return err
}
