package wasi

import (
	"time"

	"github.com/pithwasm/pith/wasi/internal/host"
)

type eventtype uint8

const (
	eventClock eventtype = iota
	eventRead
	eventWrite
)

const (
	subscriptionSize = 48
	eventSize        = 32
	// maxSubscriptions bounds the host memory that one call can tie up.
	maxSubscriptions = 1 << 16
	// stopInterval is how many subscriptions are looked at between checks of the context.
	stopInterval = 256

	absoluteTime = 1 // a flag of a clock subscription
	hangup       = 1 // a flag of a read or write event
)

// subscription is something that poll_oneoff waits for.
type subscription struct {
	userdata uint64
	kind     eventtype
	fd       fd
	// timeout counts from the start of the call.
	timeout time.Duration
	invalid bool
}

// event is what has become of a subscription.
type event struct {
	err       errno
	available uint64
	flags     uint16
}

func (c call) pollOneoff(p *struct {
	subscriptions, events pointer
	count                 uint32
	result                pointer
}) errno {
	in := c.memory.array(p.subscriptions, p.count, subscriptionSize)
	out := c.memory.array(p.events, p.count, eventSize)
	result := c.memory.at(p.result, 4)
	switch {
	case in == nil || out == nil || result == nil:
		return host.ErrFault
	case p.count == 0 || p.count > maxSubscriptions:
		return host.ErrInval
	}

	// All are read before any event is written, since the two arrays may overlap.
	c.subscriptions = c.subscriptions[:0]
	for ; len(in) > 0; in = in[subscriptionSize:] {
		if eventtype(in[8]) > eventWrite {
			return host.ErrInval
		}
		c.subscriptions = append(c.subscriptions, c.subscription(in))
	}

	for elapsed := time.Duration(0); ; {
		n, timeout := c.collectEvents(out, elapsed)
		if n > 0 {
			le.PutUint32(result, n)
			return success
		}
		if c.op.Stopped() {
			return host.ErrIntr
		}
		waited, err := c.clock.Wait(c.op, timeout)
		if err != nil {
			return host.ErrnoOf(err)
		}
		elapsed += waited
	}
}

func (c call) subscription(b []byte) subscription {
	s := subscription{userdata: le.Uint64(b), kind: eventtype(b[8])}
	if s.kind != eventClock {
		s.fd = fd(le.Uint32(b[16:]))
		return s
	}
	clock, timeout, flags := clockID(le.Uint32(b[16:])), timestamp(le.Uint64(b[24:])), le.Uint16(b[40:])
	if flags&absoluteTime != 0 {
		now, _ := c.readClock(clock) // Only an invalid one fails.
		timeout -= min(timeout, now)
	}
	s.timeout, s.invalid = timeout.duration(), clock > clockThreadTime || flags&^absoluteTime != 0
	return s
}

// collectEvents writes the events that have happened to out and counts them. It also returns the
// time until the next clock event. If the call is stopped, it counts none.
func (c call) collectEvents(out []byte, elapsed time.Duration) (n uint32, timeout time.Duration) {
	timeout = host.Forever
	for i, s := range c.subscriptions {
		if i%stopInterval == stopInterval-1 && c.op.Stopped() {
			return 0, host.Forever
		}
		var happened event
		switch {
		case s.invalid:
			happened.err = host.ErrInval
		case s.kind != eventClock:
			var ready bool
			if happened, ready = c.pollDescriptor(s); !ready {
				continue
			}
		case s.timeout > elapsed:
			if left := s.timeout - elapsed; timeout == host.Forever || left < timeout {
				timeout = left
			}
			continue
		}
		b := out[n*eventSize:][:eventSize]
		clear(b)
		le.PutUint64(b[0:], s.userdata)
		le.PutUint16(b[8:], uint16(happened.err))
		b[10] = byte(s.kind)
		le.PutUint64(b[16:], happened.available)
		le.PutUint16(b[24:], happened.flags)
		n++
	}
	return n, timeout
}

// pollDescriptor reports whether the read or write that s waits for would return at once.
// As in Linux's poll, a direction in which a stream is not open is never ready.
func (c call) pollDescriptor(s subscription) (event, bool) {
	d, e := c.table.get(s.fd, rightPoll)
	if e != success {
		return event{err: e}, true
	}
	switch r := d.Resource.(type) {
	case *host.File:
		if s.kind == eventRead {
			return event{available: r.Remaining()}, true
		}
	case *host.Listener:
		return event{}, s.kind == eventRead && r.Ready(c.op)
	case *host.Stream:
		if s.kind == eventWrite {
			return event{}, d.rights&rightWrite != 0 && r.PollWrite(c.op).Ready
		}
		if d.rights&rightRead == 0 {
			return event{}, false
		}
		state := r.PollRead(c.op)
		if state.Ended {
			return event{flags: hangup}, true
		}
		return event{available: state.Available}, state.Ready
	}
	return event{}, true
}
