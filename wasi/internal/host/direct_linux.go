package host

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// direct is one direction of a non-blocking descriptor that Go's poller watches: a pipe, a device
// or a plain socket. The bytes go straight between the kernel and the guest's buffers, so nothing is
// read ahead or written behind. A task only waits until the descriptor is ready.
type direct struct {
	conn   syscall.Conn
	events int16
	task   *task
	// err is why the task could not wait, such as a deadline that the host has set.
	err error
}

// directly returns the two directions of c, if the system can read and write it directly.
func directly(c syscall.Conn) (input, output, bool) {
	return newDirect(c, unix.POLLIN|unix.POLLRDHUP), newDirect(c, unix.POLLOUT), true
}

func newDirect(c syscall.Conn, events int16) *direct {
	d := &direct{conn: c, events: events}
	d.task = newTask(func() { d.err = d.awaitReady() })
	return d
}

func (d *direct) awaitReady() error {
	raw, err := d.conn.SyscallConn()
	if err != nil {
		return err
	}
	isReady := func(fd uintptr) bool { return handle(fd).poll(d.events) != 0 }
	if d.events == unix.POLLOUT {
		return raw.Write(isReady)
	}
	return raw.Read(isReady)
}

// poll returns those of the events that have happened, and any hangup or error.
func (h handle) poll(events int16) int16 {
	fds := [...]unix.PollFd{{Fd: int32(h), Events: events}}
	err := uninterrupted(func() error {
		_, err := unix.Poll(fds[:], 0)
		return err
	})
	if err != nil {
		return unix.POLLERR
	}
	return fds[0].Revents
}

func (d *direct) poll(op Op) (state Readiness) {
	if d.task.busy() {
		return Readiness{}
	}
	err := withHandle(d.conn, func(h handle) error {
		events := h.poll(d.events)
		if events&unix.POLLIN != 0 {
			n, _ := unix.IoctlGetInt(int(h), unix.TIOCINQ) // FIONREAD, which a device need not know
			state.Available = uint64(n)
		}
		state.Ready = events != 0
		state.Ended = events&(unix.POLLHUP|unix.POLLRDHUP) != 0 && state.Available == 0
		return nil
	})
	state.Ready = state.Ready || err != nil || d.err != nil
	if !state.Ready {
		d.task.start(op.guest)
	}
	return state
}

// move calls try until that need not wait, or only once if the operation may not.
func (d *direct) move(op Op, blocking bool, try func(fd int) (int, error)) (n int, err error) {
	for {
		err = withHandle(d.conn, func(h handle) (err error) {
			n, err = try(int(h))
			return err
		})
		switch {
		case !errors.Is(err, unix.EAGAIN):
			return max(n, 0), err
		case !d.task.busy() && d.err != nil:
			err, d.err = d.err, nil
			return 0, err
		case !blocking:
			return 0, ErrAgain
		case !d.task.busy():
			d.task.start(op.guest)
		}
		if !op.await(d.task) || op.Stopped() {
			return 0, ErrIntr
		}
	}
}

func (d *direct) read(op Op, list Buffers, how ReadMode) (int, error) {
	list = list.head(op.pieceSize())
	return d.move(op, how.Blocking, func(fd int) (int, error) {
		if how.Peek {
			n, _, _, _, err := unix.RecvmsgBuffers(fd, list, nil, unix.MSG_PEEK)
			return n, err
		}
		return unix.Readv(fd, list)
	})
}

func (d *direct) write(op Op, list Buffers, blocking bool) (int, error) {
	total := 0
	for len(list) > 0 {
		if total > 0 && op.Stopped() {
			return total, ErrIntr
		}
		n, err := d.move(op, blocking, func(fd int) (int, error) { return unix.Writev(fd, list.head(op.pieceSize())) })
		total += n
		if err != nil || !blocking {
			return total, err
		}
		list = list.Skip(n)
	}
	return total, nil
}

func (*direct) flush(Op) error { return nil }

// newFileStream makes a stream of an open pipe or device.
func newFileStream(file *File) *Stream {
	in, out, _ := directly(file.host)
	return &Stream{kind: file.kind, in: in, out: out, file: file}
}
