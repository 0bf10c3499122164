// Package arch lists the processors and the targets that images can be for. It links no compiler, so that
// any host can read any image's files.
package arch

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/abi/x86"
)

// ID names a processor. No file holds these numbers.
type ID uint8

// The processors.
const (
	AMD64 ID = iota
	ARM64

	// Count is one more than the last.
	Count
)

var processors = [Count]*abi.Processor{AMD64: &x86.Processor, ARM64: &aarch64.Processor}

// Processor returns the description of id.
func (id ID) Processor() *abi.Processor { return processors[id] }
