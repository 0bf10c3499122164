package wasi

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/wire"
	"github.com/pithwasm/pith/wasi/internal/host"
)

// A guest's memory holds what it has learnt of its System: the time, and which descriptor is which directory. So a
// snapshot keeps enough to make another System agree with that. Images hold this, so it may only grow at its end:
//
//	the monotonic clock; whether the guest has asked for its directories
//	for each descriptor: whether it is open; if so its mount's path, its flags and its two sets of rights

// firstGranted is the first descriptor that is no standard stream.
const firstGranted = 3

// SaveWASI is called by [pith.Instance.Snapshot].
func (a *attachment) SaveWASI(inst *vm.Instance) ([]byte, error) {
	s := a.system
	if !s.inUse.TryLock() {
		return nil, fmt.Errorf("cannot take a snapshot while the WASI system is in use: %w", pith.ErrBusy)
	}
	defer call{System: s, scratch: &s.own}.leave()
	switch {
	case !a.begun:
		return inst.SavedWASI(), nil
	case s.guest.Cancelled():
		return nil, fmt.Errorf("cannot take a snapshot once the WASI system is closed: %w", pith.ErrClosed)
	}
	if open := s.table.describeOwn(); open != "" {
		return nil, image.CannotKeep("the guest has %s open", open)
	}
	b := wire.AppendBool(wire.Append(nil, s.monotonic()), s.askedForMounts)
	slots := s.table.slots
	for len(slots) > 0 && slots[len(slots)-1] == nil {
		slots = slots[:len(slots)-1]
	}
	return wire.AppendList(b, slots, func(b []byte, d *descriptor) []byte {
		b = wire.AppendBool(b, d != nil)
		if d == nil {
			return b
		}
		return wire.Append(wire.Append(wire.Append(wire.AppendBytes(b, d.mountPath), d.flags), d.rights), d.inheriting)
	}), nil
}

// describeOwn names the first few descriptors that the guest has opened or renumbered.
func (t *table) describeOwn() string {
	const shown = 5
	var list []string
	for n, d := range t.slots {
		switch {
		case d == nil || d.given && d.givenAs == fd(n):
		case d.given:
			list = append(list, fmt.Sprintf("descriptor %d (renumbered from %d)", n, d.givenAs))
		case d.openedAs == "":
			list = append(list, fmt.Sprintf("descriptor %d (a connection)", n))
		default:
			list = append(list, fmt.Sprintf("descriptor %d (%q)", n, d.openedAs))
		}
	}
	if len(list) > shown {
		list = append(list[:shown], fmt.Sprintf("and %d more", len(list)-shown))
	}
	return strings.Join(list, ", ")
}

// nameToKeep bounds what a descriptor holds of its path.
func nameToKeep(path string) string {
	const most = 100
	if len(path) > most {
		return "..." + path[len(path)-most:]
	}
	return path
}

// numberGiven notes the place of each descriptor, all of which must be the host's.
func (t *table) numberGiven() {
	for n, d := range t.slots {
		if d != nil {
			d.given, d.givenAs = true, fd(n)
		}
	}
}

// begin precedes an instance's first call. It has the System go on from the instance's snapshot, if there is one.
func (a *attachment) begin(inst *vm.Instance) error {
	s := a.system
	if saved := inst.SavedWASI(); len(saved) > 0 {
		if err := s.resume(saved); err != nil {
			return err
		}
	}
	a.begun, s.used = true, true
	return nil
}

func (s *System) resume(saved []byte) error {
	r := wire.NewReader(saved)
	now, asked := timestamp(r.Uint64()), r.Bool()
	known := wire.ReadList(&r, func() *descriptor {
		if !r.Bool() {
			return nil
		}
		return &descriptor{mountPath: r.Text(), flags: fdflags(r.Uint32()), rights: rights(r.Uint64()), inheriting: rights(r.Uint64())}
	})
	if r.Failed() {
		return errors.New("the image has a damaged snapshot of WASI")
	}
	if asked && len(known) > firstGranted {
		if err := s.arrange(known); err != nil {
			return err
		}
	}
	for n, was := range known[:min(len(known), len(s.table.slots))] {
		if d := s.table.slots[n]; was != nil && d != nil && d.given && (d.mountPath == "") == (was.mountPath == "") {
			d.flags, d.rights, d.inheriting = was.flags, d.rights&was.rights, d.inheriting&was.inheriting
		}
	}
	s.askedForMounts = s.askedForMounts || asked
	s.clockAhead += now - min(now, s.monotonic())
	return nil
}

// arrange gives each directory and listener the number that the guest knows it by. A directory that the
// System lacks is there, but empty. What the guest has not seen comes last.
func (s *System) arrange(known []*descriptor) error {
	t := &s.table
	if s.used {
		for n, was := range known {
			if d, _ := t.get(fd(n), 0); was != nil && was.mountPath != "" && (d == nil || d.mountPath != was.mountPath) {
				return fmt.Errorf("the snapshot's guest knows descriptor %d as %q, but another guest has used this WASI system without that", n, was.mountPath)
			}
		}
		return nil
	}
	slots, rest := slices.Clip(t.slots[:firstGranted]), t.slots[firstGranted:]
	for _, was := range known[firstGranted:] {
		var d *descriptor
		switch i := slices.IndexFunc(rest, func(d *descriptor) bool { return was != nil && d.mountPath == was.mountPath }); {
		case i >= 0:
			d = rest[i]
			rest = slices.Delete(rest, i, i+1)
		case was != nil && was.mountPath != "":
			d = preopen(host.NewEmptyDirectory(), was.mountPath, true)
		}
		slots = append(slots, d)
	}
	t.slots = append(slots, rest...)
	t.firstFree = 0
	t.numberGiven()
	return nil
}
