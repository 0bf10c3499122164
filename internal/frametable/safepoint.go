package frametable

// Safepoint is what the runtime must know of a call in order to run: where its frame has references,
// and where an exception goes. Calls that have neither are not listed.
type Safepoint struct {
	// Return is the call's return address, as an offset in the code.
	Return uint32
	// Pad is the offset of its landing pad, or zero.
	Pad uint32
	// Roots are the distances below the frame pointer of the slots that hold an abi.Ref. They are
	// multiples of four, in rising order.
	Roots []uint32
}
