//go:build !(linux && amd64)

package vm

import (
	"sync/atomic"
	"time"

	"github.com/pithwasm/pith/internal/abi"
)

// supported makes every attempt to lock a store fail. So nothing below is reached, but for
// hostEntryAddress; it is here for the package to build.
const supported = false

type (
	registers struct{}
	timer     struct{}
)

var needsTimer atomic.Bool

func hostEntryAddress() uint64 { return 0 }

func enter(*Store, *machine)                                    { panic(errUnsupported) }
func resume(*Store, *machine)                                   { panic(errUnsupported) }
func resumeCall(*Store, *machine)                               { panic(errUnsupported) }
func goroutine() uintptr                                        { panic(errUnsupported) }
func checkProcessor() error                                     { panic(errUnsupported) }
func installHandlers() error                                    { panic(errUnsupported) }
func currentThread() int32                                      { panic(errUnsupported) }
func signalThread(int32)                                        { panic(errUnsupported) }
func startTimer() (timer, error)                                { panic(errUnsupported) }
func newTimer(time.Duration, uint64) (timer, error)             { panic(errUnsupported) }
func (timer) delete()                                           { panic(errUnsupported) }
func (timer) stop()                                             { panic(errUnsupported) }
func ticks() uint64                                             { panic(errUnsupported) }
func (*registers) frame([]byte) (uint64, uint64)                { panic(errUnsupported) }
func (*registers) pc() uint64                                   { panic(errUnsupported) }
func (*registers) context() uint64                              { panic(errUnsupported) }
func (*registers) beforeCall() *registers                       { panic(errUnsupported) }
func (*registers) caller(abi.CodeKind, []byte) (uint64, uint64) { panic(errUnsupported) }
func (*Store) decodeFault([]byte) (abi.Trap, bool)              { panic(errUnsupported) }
