package abi

// Recorded frames. In an image that requires them, every function's frame begins with a record, so
// the stack of records is the native stack, and leaving a frame in any way pops its record.
//
// A record's fields have 4 bytes each and lie at these offsets from the frame pointer. A field
// means something only if the image's features say that it is recorded, and only once the stack
// pointer is at or below it.
const (
	// RecordOffset is the offset in the code section of the last site that the function reached.
	RecordOffset = -8
	// RecordFunc is one more than the function's index, or zero until that has been stored.
	RecordFunc = -4
	// RecordShape is one more than the number of the shape that describes the record's values, or
	// zero until they have been stored. They follow the header downwards, in order and unpadded.
	RecordShape = -16
	// RecordImportShape is the same for the arguments of the import that is being called, which
	// follow the function's own values. It is zero at any other time.
	RecordImportShape = -12

	// TinyRecordSize is the size of a record with no values, and StandardHeaderSize what comes
	// before the values in the other kind.
	TinyRecordSize     = 8
	StandardHeaderSize = 16

	// RedZone is the span below the stack pointer in which code may keep data.
	RedZone = 128
	// FrameLinkSize is what a call and the callee's frame set-up push.
	FrameLinkSize = 16
)

// Counters is one function's row in the table of an instance that counts calls. Times are in
// ticks of the processor's time-stamp counter.
type Counters struct {
	Calls uint64
	// Self is the time for which the function was the innermost one, and Total the time for which
	// it was on the stack at all, less the activation that is in progress.
	Self, Total uint64
	// Since is when its outermost activation began, or zero if there is none.
	Since uint64
}

// CounterTable is the start of that table. The rows follow it, by function index.
type CounterTable struct {
	// Current is the offset in the table of the innermost function's row. It is zero, and so
	// stands for Outside, while none of the instance's functions is running.
	Outside Counters
	Current uint64
	// Last is when Current last changed.
	Last uint64
}

// The layouts of Counters and CounterTable.
const (
	CountersCalls = 0
	CountersSelf  = 8
	CountersTotal = 16
	CountersSince = 24
	CountersSize  = 32

	CounterTableCurrent = 32
	CounterTableLast    = 40
	CounterTableSize    = 48
)
