package budget

import (
	"errors"
	"runtime"
)

// A Meter counts the memory of one worker. Its methods do nothing if it is nil.
//
// They end a job that may not go on by panicking with a Stop, which the Budget recovers, so that no pass
// needs a way to fail. Whatever the job was changing is then unusable.
type Meter struct {
	// credit is what can be charged before the Budget must be asked again.
	credit int64
	polls  uint

	budget *Budget
	job    int
	// granted, less credit, is the scratch of this job, and kept what the Budget has yet to be told of.
	granted, kept int64
	// earlier is the scratch of the jobs since the last Release, all of which a worker may still hold.
	earlier int64
	lease   int64
}

// Stop is the value of such a panic. Code that recovers one must panic with it again.
type Stop struct{ err error }

// errBusy stops a job that might fit if no other memory were leased.
var errBusy = errors.New("other jobs hold the memory")

// grant is the credit that a meter gets at a time. A job is charged as much for starting, which stands for
// the parts of a worker that do not grow.
const grant = 128 << 10

func (b *Budget) newMeter() *Meter { return &Meter{budget: b} }

// Charge counts bytes of scratch memory, before they are allocated or while they are still few.
func (m *Meter) Charge(bytes int) {
	if m != nil {
		m.credit -= int64(bytes)
		if m.credit < 0 {
			m.renew()
		}
	}
}

// Keep is like Charge, for memory that outlives the job.
func (m *Meter) Keep(bytes int) {
	if m != nil {
		m.kept += int64(bytes)
		if m.kept > grant {
			m.settle(false)
		}
	}
}

// pollEvery is how many calls of Poll make one look at the context.
const pollEvery = 64

// Poll is for each short step of a long loop. Now and then it stops the job if the context has ended, as do
// Charge and Keep.
func (m *Meter) Poll() {
	if m != nil {
		m.polls++
		if m.polls%pollEvery == 0 {
			m.poll()
		}
	}
}

//go:noinline
func (m *Meter) poll() {
	if err := m.budget.ctx.Err(); err != nil {
		panic(Stop{err})
	}
}

// Release says that the worker has let go of all its scratch memory.
func (m *Meter) Release() {
	if m == nil {
		return
	}
	b := m.budget
	if b.addGarbage(m.scratch()) {
		runtime.GC()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	m.noteScratch()
	b.leased -= m.lease
	m.credit, m.granted, m.earlier, m.lease = 0, 0, 0, 0
}

// held is what the worker's lists may still have, between two jobs.
func (m *Meter) held() int64 { return m.earlier + max(m.scratch()-grant, 0) }

func (m *Meter) scratch() int64 { return m.granted - m.credit }

// noteScratch needs the Budget's lock.
func (m *Meter) noteScratch() {
	if b := m.budget; m.scratch() > b.largest {
		b.largest, b.largestJob = m.scratch(), m.job
	}
}

// renew is kept out of line, like poll, so that its caller is inlined.
//
//go:noinline
func (m *Meter) renew() {
	m.granted, m.credit = m.scratch()+grant, grant
	m.settle(true)
}

// settle tells the Budget all that has been counted, and may ask it for what has been granted.
func (m *Meter) settle(lease bool) {
	m.poll()
	b := m.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.kept, m.kept = b.kept+m.kept, 0
	m.noteScratch()
	if b.kept+b.largest > b.room {
		panic(Stop{&Error{Limit: b.limit, Job: b.largestJob}})
	}
	if !lease {
		return
	}
	wanted, others := m.earlier+m.granted, b.leased-m.lease
	if others+m.earlier > 0 && b.kept+others+wanted > b.room {
		panic(Stop{errBusy})
	}
	b.leased, m.lease = others+wanted, wanted
}

// run does one job. A job that fails may be run again, so it must Charge nothing once it has called Keep,
// unless it is alone in its phase.
func (m *Meter) run(job int, do func() error) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case Stop:
			err = p.err
		default:
			panic(p)
		}
	}()
	m.job, m.earlier, m.granted, m.credit = job, m.held(), 0, 0
	m.Charge(grant)
	if err := do(); err != nil {
		return err
	}
	m.settle(false)
	return nil
}
