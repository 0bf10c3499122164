package pith

import (
	"errors"
	"io"
	"strings"
)

// WriteCoreDump writes a core dump in the format of WebAssembly/tool-conventions, for a program with that
// name. It has the trap's stack, and the memories and globals of the store's instances as they are now, so
// call it before they run again or are closed.
//
// A frame has its arguments and locals if they were recorded. It is left out if its function is not known,
// which takes debug information or the feature "func-idx", and has an offset only with debug information.
func (s *Store) WriteCoreDump(w io.Writer, name string, trap *Trap) error {
	if trap == nil {
		return errors.New("no such trap: the *Trap is nil")
	}
	if err := s.vm().Lock(); err != nil {
		return err
	}
	defer s.vm().Unlock()
	dump := s.vm().CoreDump(trap.stack())
	dump.Name, dump.Trace = strings.ToValidUTF8(name, "\ufffd"), trap.ShortTrace().String()
	return dump.Write(w)
}
