package sys

import "runtime/debug"

// segment is the part of this executable that Segment has given.
var segment []byte

// Segment returns the pages of this executable that the system has mapped, for reading, at an address. It reports
// false if the file ends before they do. No system lets a running executable be written, so they cannot change.
func Segment(address, size uint64) (contents []byte, whole bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { whole = recover() == nil }()
	contents = Bytes(address, size)
	segment, lastOfSegment = contents, contents[size-1]
	return contents, true
}

// lastOfSegment keeps the compiler from dropping the read.
var lastOfSegment byte //nolint:unused // That is its whole use.

// RunInSegment makes code executable where it is, and reports true, if it is at the start of the Segment.
func RunInSegment(code []byte) bool {
	return len(segment) >= len(code) && &segment[0] == &code[0] &&
		protect(AddressOf(&code[0]), AlignUp(uint64(len(code)), PageSize), Executable) == nil
}
