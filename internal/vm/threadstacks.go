package vm

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/trace"
)

// threads says which of a program's threads a stack belongs to, and may have the stacks of the others.
type threads struct {
	id     exec.ID
	others []*threadStack
}

func (th *threads) describe(t *trace.Trace) {
	t.Thread = new(uint32(th.id))
	for _, other := range th.others {
		stack := other.stack.AppendTo(nil).Summarize()
		t.OtherThreads = append(t.OtherThreads, trace.Thread{ID: uint32(other.id), Frames: stack.Frames, Omitted: stack.Omitted, Gaps: stack.Gaps})
		for _, image := range stack.Images {
			if !slices.ContainsFunc(t.Images, func(known trace.Image) bool { return known.BuildID == image.BuildID }) {
				t.Images = append(slices.Clip(t.Images), image)
			}
		}
	}
}

// sortByID takes pointers, all sorts of which share one copy of the code.
func sortByID(stacks []*threadStack) []*threadStack {
	slices.SortFunc(stacks, func(a, b *threadStack) int { return cmp.Compare(a.id, b.id) })
	return stacks
}

// DescribeThreads completes a trace of the store's thread with those of the rest of its program, which go on. It needs no lock.
func (s *Store) DescribeThreads(ctx context.Context, t *trace.Trace) error {
	team := s.team.Load()
	if team == nil {
		return nil
	}
	// A thread may have to wait for a processor before it can answer, so all are asked at once.
	stores := team.others(s)
	stacks, errs := make([]*threadStack, len(stores)), make([]error, len(stores))
	var asking sync.WaitGroup
	for i, other := range stores {
		asking.Go(func() {
			stack, err := other.thread.Snapshot(ctx)
			if stacks[i] = (&threadStack{other.thread.ID(), stack}); !errors.Is(err, exec.ErrClosed) {
				errs[i] = err
			}
		})
	}
	asking.Wait()
	stacks = slices.DeleteFunc(stacks, func(one *threadStack) bool { return one.stack == nil })
	(&threads{s.thread.ID(), sortByID(stacks)}).describe(t)
	return cmp.Or(errs...)
}
