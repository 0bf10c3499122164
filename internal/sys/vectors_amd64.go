package sys

import "golang.org/x/sys/cpu"

// HasAVX reports whether the processor has 32-byte vector registers, and the system keeps them.
func HasAVX() bool { return cpu.X86.HasAVX }
