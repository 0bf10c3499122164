package sys

// A Scattering is the progress of copying packed runs of bytes to their places.
type Scattering struct {
	// Runs has two numbers in LEB128 for each: how far to move on, and how many of Packed to copy then.
	Runs, Packed []byte
	// At is where the last has ended.
	At uint64
}
