package vm

import (
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/frametable"
)

// Stack returns the stack to a host function or a service.
func (s *Store) Stack() *Segment {
	if s.loan.recall() {
		defer s.loan.offer()
	}
	return s.hostStack()
}

// hostStack returns the stack during a host call, to whoever may walk it.
func (s *Store) hostStack() *Segment {
	if s.call.stack == nil {
		s.call.stack = s.hostSegment(&s.m.guest, s.outerStack())
	}
	return s.call.stack
}

// outerStack returns the stack of the calls that wait for the current one.
func (s *Store) outerStack() *Segment {
	known := len(s.outer)
	for known > 0 && s.outer[known-1].stack == nil {
		known--
	}
	var stack *Segment
	if known > 0 {
		stack = s.outer[known-1].stack
	}
	for i := known; i < len(s.outer); i++ {
		stack = s.hostSegment(&s.outer[i].guest, stack)
		s.outer[i].stack = stack
	}
	return stack
}

// hostSegment walks a call that is in a host function or a service.
func (s *Store) hostSegment(g *guestState, outer *Segment) *Segment {
	stack := &Segment{Outer: outer}
	f := at[Func](g.ref)
	if !f.isService() {
		stack.imported = f.importedAs()
		stack.add(place{}, record{})
	}
	s.addCallers(stack, *at[uint64](g.sp), g.fp, g.link, f.isService())
	return stack
}

// signalStack returns the stack of a guest that a signal has stopped, at any instruction.
func (s *Store) signalStack(kind frametable.SpanKind) *Segment {
	r := &s.m.interruption.Registers
	module, offset := s.locate(r.PC())
	if module.codeKind(offset) == abi.Fragment {
		r = new(*r)
		r.LeaveFragment(readStack)
		module, offset = s.locate(r.PC())
	}
	part := module.codeKind(offset)
	stack := &Segment{Outer: s.outerStack()}
	caller := r.Caller(part, module.code[offset:], readStack)
	returnAddress, fp := caller.ReturnAddress, caller.FP
	if part == abi.Function {
		if rec, ok := module.stoppedRecord(r, offset, fp, kind); ok {
			stack.add(place{Module: module, Offset: offset, Kind: kind}, rec)
		}
	}
	raised := part != abi.Function && kind == frametable.Trap
	s.addCallers(stack, returnAddress, fp, s.m.guest.link, raised)
	return stack
}

func readStack(address uint64) uint64 { return *at[uint64](address) }

// deepStack is the number of frames from which the rest are counted first. Growing by steps would leave
// several times their size in garbage.
const deepStack = 512

// addCallers follows frame pointers up to link, from the frame at fp, to which pc returns.
// raised is as for callerRecord, and holds for the first function.
func (s *Store) addCallers(stack *Segment, pc, fp, link uint64, raised bool) {
	for floor := s.stack.bottom; s.isFrame(fp, floor, link); {
		if n := len(stack.places); n >= deepStack && n == cap(stack.places) {
			stack.places = slices.Grow(stack.places, s.countFrames(fp, link))
		}
		if module, offset := s.locate(pc - 1); module != nil && module.codeKind(offset) == abi.Function {
			if !module.lacksRecord(offset) {
				stack.add(place{Module: module, Offset: offset, Kind: frametable.Call}, module.callerRecord(fp, raised))
			}
			if raised = false; stack.Len() == 2 {
				stack.addImportRecord(fp)
			}
		} else if module.endsFiber(offset) {
			stack.add(place{Boundary: true}, record{})
		}
		record := at[frameRecord](fp)
		floor, fp, pc = fp+1, record.fp, record.returnAddress
	}
}

// isFrame reports whether a walk goes on to fp. On a single stack, frames lie in order from floor to link.
func (s *Store) isFrame(fp, floor, link uint64) bool {
	return floor <= fp && fp < link || s.fibers != nil && fp != link
}

func (s *Store) countFrames(fp, link uint64) (n int) {
	for floor := fp; s.isFrame(fp, floor, link); floor, fp = fp+1, at[frameRecord](fp).fp {
		n++
	}
	return n
}

// frameRecord is what a frame pointer points to.
type frameRecord struct {
	fp, returnAddress uint64
}

const frameRecordSize = 16

// locate returns the module whose code holds pc, or nil, and the offset in that code.
func (s *Store) locate(pc uint64) (*Module, uint32) {
	for i, m := range s.modules {
		if offset := pc - m.codeAddress; offset < uint64(len(m.code)) {
			// The next frame is most likely in the same module.
			s.modules[0], s.modules[i] = m, s.modules[0]
			return m, uint32(offset)
		}
	}
	return nil, 0
}
