// Package native names the target of the processor that this program runs on. It has one file for each.
package native

import "github.com/pithwasm/pith/internal/abi"

var _ abi.Stopped = (*Registers)(nil)
