package vm

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/vm/exec"
)

// A team is the threads of one program. Its leader is the store that has spawned the first, and is the host's.
// Each other member is a store with one instance, and a goroutine that makes one call of it.
//
// A call of any of them that does not finish ends the team. The other members' context is then cancelled, and
// the leader is aborted, since its context is the host's. The leader's call waits for the others to stop, and
// returns the error of whichever was first.
type team struct {
	leader *Store
	ctx    context.Context
	cancel context.CancelCauseFunc
	// failed is Spawn.Failed.
	failed func()
	fuel   *exec.FuelPool
	// places has a token for each member but the leader, and running counts their goroutines.
	places  chan struct{}
	running sync.WaitGroup

	mu sync.Mutex
	// members leaves out the leader.
	members map[exec.ID]*Store
	lastID  exec.ID
	ended   bool
	// first is the error that has ended the team, or nil if the host has. The stacks are of those that then stopped.
	first  error
	stacks []*threadStack
}

type threadStack struct {
	id    exec.ID
	stack *callstack.Segment
}

var errTeamEnded = errors.New("another thread has ended the program")

const (
	// maxThreadID is the greatest that wasi-threads allows. Guests use the other bits in their locks.
	maxThreadID = 1<<29 - 1
	// leavingTime is how long a spawn waits for a place. A thread tells that it has ended just before it does.
	leavingTime = 20 * time.Millisecond
)

// teamFor returns the store's team, and makes it the leader of a new one if it has none.
func (s *Store) teamFor(c *Spawn) *team {
	if t := s.team.Load(); t != nil {
		return t
	}
	t := &team{leader: s, failed: c.Failed, fuel: &s.fuel, places: make(chan struct{}, min(c.Most, maxThreadID)), members: make(map[exec.ID]*Store)}
	t.ctx, t.cancel = context.WithCancelCause(context.WithoutCancel(s.thread.Context()))
	s.thread.Join(t.fuel)
	s.team.Store(t)
	return t
}

// takePlace is undone by leave, or else by taking a token out of places.
func (t *team) takePlace() error {
	select {
	case t.places <- struct{}{}:
		return nil
	default:
	}
	timer := time.NewTimer(leavingTime)
	defer timer.Stop()
	select {
	case t.places <- struct{}{}:
		return nil
	case <-timer.C:
		return &limit.Error{Resource: limit.Threads, Wanted: uint64(cap(t.places)) + 1, Allowed: uint64(cap(t.places))}
	}
}

// newMember returns an empty store, for which leave must be called.
func (t *team) newMember() (*Store, error) {
	if err := t.takePlace(); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		<-t.places
		return nil, errTeamEnded
	}
	for t.lastID = t.lastID%maxThreadID + 1; t.members[t.lastID] != nil; {
		t.lastID = t.lastID%maxThreadID + 1
	}
	s := newStore(t.leader.limits, t.lastID)
	s.payer = t.leader
	s.thread.Join(t.fuel)
	s.team.Store(t)
	t.members[t.lastID] = s
	t.running.Add(1)
	return s, nil
}

// leave frees a member whose call has ended with err.
func (t *team) leave(s *Store, err error) {
	if err != nil {
		t.end(err)
	}
	s.Close()
	t.mu.Lock()
	delete(t.members, s.thread.ID())
	if stop, ok := errors.AsType[*Stop](err); ok && err != t.first { //nolint:errorlint // It is that very error, or another.
		t.stacks = append(t.stacks, &threadStack{s.thread.ID(), stop.Stack})
	}
	t.mu.Unlock()
	<-t.places
	t.running.Done()
}

// end stops the members, unless that has been done. With a reason, it stops the leader too.
func (t *team) end(reason error) {
	t.mu.Lock()
	first := !t.ended
	if first {
		t.ended, t.first = true, reason
	}
	t.mu.Unlock()
	if !first {
		return
	}
	t.cancel(errTeamEnded)
	if reason != nil {
		t.leader.thread.Abort(errTeamEnded)
		t.failed()
	}
}

// conclude returns the error for an outermost call of the leader that has stopped.
func (t *team) conclude(stop *Stop) error {
	t.mu.Lock()
	alone := !t.ended && len(t.members) == 0
	t.mu.Unlock()
	if alone {
		return stop
	}
	t.end(stop)
	t.running.Wait()
	t.leader.thread.Spend()                       // Those that were stopped may have held any of the program's locks.
	if t.first != nil && t.first != error(stop) { //nolint:errorlint // As in leave.
		return t.first
	}
	if stop.Reason == exec.Interrupted {
		stop.Causes.threads.others = sortByID(t.stacks)
	}
	return stop
}

// EndThreads stops the threads that the store's guests have spawned, and waits until they have gone. No call
// of the store may be in progress.
func (s *Store) EndThreads() {
	if t := s.team.Load(); t != nil && t.leader == s {
		t.end(nil)
		t.running.Wait()
		if t.first == nil {
			s.team.Store(nil)
		}
	}
}

// AbortThreads ends the program of which the store is a thread, if it has others, without waiting. It needs no lock.
func (s *Store) AbortThreads() {
	if t := s.team.Load(); t != nil {
		t.end(exec.ErrClosed)
	}
}

// others returns the threads of a team but one.
func (t *team) others(than *Store) []*Store {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(append(slices.Collect(maps.Values(t.members)), t.leader), func(s *Store) bool { return s == than })
}
