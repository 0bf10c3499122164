// Package syntax has the words, the escapes and the frame lines of a trace's text. Package trace
// writes whole traces with it, and the symbolizer reads and rewrites single lines.
package syntax

import "strconv"

// JSONStart is how the JSON form of every trace begins, by which it is found in a log.
const JSONStart = `{"pith_trace":`

// The words that mark a line's parts.
const (
	FrameTag    = "[pith:"
	ImageTag    = "[pith-image:"
	HostTag     = "host"
	BoundaryTag = "fiber-boundary"
	InlinedTag  = "(inlined)"
	ValuesTag   = "values"
)

// A cause's line is CauseLead, words for people, and its kind and fields after CauseTag.
const (
	CauseLead = "cause: "
	CauseTag  = "[pith-cause:"

	FaultCause       = "fault"
	LimitCause       = "limit"
	LinearStackCause = "linear_stack"
)

// LinearStackOverflow is the message of a memory fault that such an overflow has caused.
const LinearStackOverflow = "stack overflow in linear memory"

// The lines that stand for frames that are not printed.
const (
	FoldTag        = "... frame"
	RepeatedFrame  = FoldTag + " #%d repeats %d more times"
	RepeatedFrames = FoldTag + "s #%d to #%d repeat %d more times"
	OmittedFrames  = FoldTag + "s #%d to #%d omitted"
)

// Frame has the fields of trace.Frame, which this package cannot import. With trace.Inlining for I, a
// pointer to one converts to a pointer to the other, so the compiler keeps them alike.
type Frame[I ~uint8] struct {
	Host, FiberBoundary bool
	BuildID             string
	Address             uint32
	Exact               bool
	Func                uint32
	HasFunc             bool
	Offset              uint32
	Name, File          string
	Line, Column        uint32
	Inlined             I
	Values, Access      string
}

// AppendLine appends the frame's line, from its "#" to its "]".
func (f *Frame[I]) AppendLine(b []byte, number int, part Part) []byte {
	b = append(strconv.AppendInt(append(b, '#'), int64(number), 10), ' ')
	if described := f.AppendSource(b); len(described) > len(b) {
		b = append(described, ' ')
	}
	b = append(b, FrameTag...)
	switch {
	case f.Host:
		b = append(b, HostTag...)
	case f.FiberBoundary:
		b = append(b, BoundaryTag...)
	default:
		b = f.appendPlace(b, part)
	}
	if f.HasFunc {
		b = strconv.AppendUint(append(b, " func="...), uint64(f.Func), 10)
	}
	if f.Offset != 0 {
		b = strconv.AppendUint(append(b, " wasm=0x"...), uint64(f.Offset), 16)
	}
	if f.Access != "" {
		b = appendAccess(b, f.Access)
	}
	if f.Values != "" {
		b = append(b, " "+ValuesTag...)
	}
	return append(b, ']')
}

func (f *Frame[I]) appendPlace(b []byte, part Part) []byte {
	b = append(b, f.BuildID...)
	if f.Address != 0 {
		mark := "+0x"
		if f.Exact {
			mark = "@0x"
		}
		b = strconv.AppendUint(append(b, mark...), uint64(f.Address), 16)
	}
	if part.Call != Whole {
		b = strconv.AppendInt(append(b, '/'), int64(part.Call), 10)
		if part.Source != Whole {
			b = strconv.AppendInt(append(b, '.'), int64(part.Source), 10)
		}
	}
	return b
}

// AppendSource appends "NAME(VALUES) at FILE:LINE:COLUMN (inlined)", leaving out what is not known.
func (f *Frame[I]) AppendSource(b []byte) []byte {
	start := len(b)
	word := func(w string) {
		if len(b) > start {
			b = append(b, ' ')
		}
		b = append(b, w...)
	}
	b = AppendEscaped(AppendEscaped(b, f.Name), f.Values)
	if f.File != "" {
		word("at ")
		b = AppendEscaped(b, f.File)
		if f.Line != 0 {
			b = strconv.AppendUint(append(b, ':'), uint64(f.Line), 10)
			if f.Column != 0 {
				b = strconv.AppendUint(append(b, ':'), uint64(f.Column), 10)
			}
		}
	}
	if f.Inlined != 0 {
		word(InlinedTag)
	}
	return b
}
