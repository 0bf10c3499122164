package vm

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
)

// Frame is one native frame of a function, or a call to a host function.
type Frame struct {
	// Module holds the function. It is nil for a host function.
	Module *Module
	// Offset and Kind are the place in the module's code, as a frametable.Table takes them.
	Offset uint32
	Kind   frametable.SpanKind
	// Import is what a host function was imported as, if it was.
	Import *wasm.Import
	// Boundary marks no call, but the place between a fiber and the function that resumed it.
	Boundary bool

	record record
}

// Segment is the frames of one call from Go, innermost first. It never changes, so the stacks of
// nested calls share their outer segments, and no frame is walked twice while it waits.
type Segment struct {
	Frames []Frame
	// Outer holds the host function that made the call, and all below it.
	Outer *Segment
}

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
		s.call.stack = &Segment{s.hostFrames(&s.m.guest), s.outerStack()}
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
		stack = &Segment{s.hostFrames(&s.outer[i].guest), stack}
		s.outer[i].stack = stack
	}
	return stack
}

// hostFrames walks a call that is in a host function or a service.
func (s *Store) hostFrames(g *guestState) []Frame {
	var frames []Frame
	f := at[Func](g.ref)
	if !f.isService() {
		frames = append(frames, Frame{Import: f.importedAs()})
	}
	return s.appendCallers(frames, *at[uint64](g.sp), g.fp, g.link, f.isService())
}

// signalStack returns the stack of a guest that a signal has stopped, at any instruction.
func (s *Store) signalStack(kind frametable.SpanKind) *Segment {
	r := &s.m.registers
	module, offset := s.locate(r.pc())
	if module.codeKind(offset) == abi.Fragment {
		r = r.beforeCall()
		module, offset = s.locate(r.pc())
	}
	part := module.codeKind(offset)
	var frames []Frame
	returnAddress, fp := r.caller(part, module.code[offset:])
	if part == abi.Function {
		if rec, ok := module.stoppedRecord(r, offset, fp, kind); ok {
			frames = append(frames, Frame{Module: module, Offset: offset, Kind: kind, record: rec})
		}
	}
	raised := part != abi.Function && kind == frametable.Trap
	return &Segment{s.appendCallers(frames, returnAddress, fp, s.m.guest.link, raised), s.outerStack()}
}

// appendCallers follows frame pointers up to link, from the frame at fp, to which pc returns.
// raised is as for callerRecord, and holds for the first function.
func (s *Store) appendCallers(frames []Frame, pc, fp, link uint64, raised bool) []Frame {
	for floor := s.stack.bottom; floor <= fp && fp < link || s.fibers != nil && fp != link; {
		if module, offset := s.locate(pc - 1); module != nil && module.codeKind(offset) == abi.Function {
			if !module.lacksRecord(offset) {
				frames = append(frames, Frame{Module: module, Offset: offset, Kind: frametable.Call, record: module.callerRecord(fp, raised)})
			}
			if raised = false; len(frames) == 2 {
				frames[0].addImportRecord(&frames[1], fp)
			}
		} else if module.endsFiber(offset) {
			frames = append(frames, Frame{Boundary: true})
		}
		record := at[frameRecord](fp)
		floor, fp, pc = fp+1, record.fp, record.returnAddress
	}
	return frames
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
