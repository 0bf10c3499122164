//go:build linux || darwin || freebsd || windows

package host

import (
	"syscall"
	"time"
)

type direction bool

const (
	reading direction = false
	writing direction = true
)

// direct is one direction of a non-blocking descriptor: a pipe, a device or a plain socket. The
// bytes go straight between the kernel and the guest's buffers, so nothing is read ahead or written
// behind. A task only waits until it is worth trying again.
type direct struct {
	conn      syscall.Conn
	direction direction
	task      *task
	// err is why the task could not wait, such as a deadline that the host has set.
	err error
	// timed says that the task only sleeps. It does so for longer each time that no bytes have moved.
	timed bool
	pause time.Duration
}

// watch returns a direction that Go's poller can wait for.
func watch(c syscall.Conn, way direction) *direct {
	d := &direct{conn: c, direction: way}
	d.task = newTask(func() { d.err = d.awaitReady() })
	return d
}

func (d *direct) awaitReady() error {
	raw, err := d.conn.SyscallConn()
	if err != nil {
		return err
	}
	isReady := func(fd uintptr) bool { return handle(fd).poll(d.direction) != 0 }
	if d.direction == writing {
		return raw.Write(isReady)
	}
	return raw.Read(isReady)
}

// wait sees to it that the guest is woken.
func (d *direct) wait(op Op) {
	if !d.task.busy() {
		d.pause = longerPause(d.pause)
		d.task.start(op.guest)
	}
}

func (d *direct) poll(op Op) (state Readiness) {
	if !d.timed && d.task.busy() {
		return Readiness{}
	}
	err := withHandle(d.conn, func(h handle) error {
		events := h.poll(d.direction)
		if d.direction == reading && events != 0 {
			state.Available = h.available()
		}
		state.Ready = events != 0
		state.Ended = events&pollHangup != 0 && state.Available == 0
		return nil
	})
	state.Ready = state.Ready || err != nil || d.err != nil
	if !state.Ready {
		d.wait(op)
	}
	return state
}

// move calls try until that need not wait, or only once if the operation may not.
func (d *direct) move(op Op, blocking bool, try func(handle) (int, error)) (n int, err error) {
	for {
		err = withHandle(d.conn, func(h handle) (err error) {
			n, err = try(h)
			return err
		})
		switch {
		case ErrnoOf(err) != ErrAgain:
			if d.timed && !d.task.busy() {
				d.pause = 0
			}
			return max(n, 0), err
		case !d.task.busy() && d.err != nil:
			err, d.err = d.err, nil
			return 0, err
		case !blocking:
			return 0, ErrAgain
		}
		d.wait(op)
		if !op.await(d.task) || op.Stopped() {
			return 0, ErrIntr
		}
	}
}

func (d *direct) read(op Op, list Buffers, how ReadMode) (int, error) {
	list = list.head(op.pieceSize())
	return d.move(op, how.Blocking, func(h handle) (int, error) {
		if how.Peek {
			return h.peek(list)
		}
		return h.read(op, list)
	})
}

func (d *direct) write(op Op, list Buffers, blocking bool) (int, error) {
	total := 0
	for len(list) > 0 {
		if total > 0 && op.Stopped() {
			return total, ErrIntr
		}
		n, err := d.move(op, blocking, func(h handle) (int, error) { return h.write(op, list.head(op.pieceSize())) })
		total += n
		if err != nil || !blocking {
			return total, err
		}
		list = list.Skip(n)
	}
	return total, nil
}

func (*direct) flush(Op) error { return nil }
