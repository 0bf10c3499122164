// Package syntax has the words and the escapes of a trace's text. Package trace writes whole traces
// with it, and the symbolizer reads and rewrites single lines.
package syntax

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
