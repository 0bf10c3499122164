//go:build !amd64 && !arm64

package native

import "github.com/pithwasm/pith/internal/abi"

// Registers is never used, since no code runs on this processor.
type Registers struct{ abi.Stopped }

// Features has none.
var Features []string

// Marks has none.
var Marks abi.Marks

// FiberSlack is none.
const FiberSlack = 0

// CallSize is none either.
const CallSize = 1
