package arch

import (
	"fmt"
	"strings"

	"github.com/pithwasm/pith/internal/abi"
)

// Target names an operating system and a processor. The zero Target is none. No file holds these numbers.
type Target uint8

// The targets.
const (
	LinuxAMD64 Target = iota + 1
	LinuxARM64
	DarwinAMD64
	DarwinARM64
	WindowsAMD64
	FreeBSDAMD64
	FreeBSDARM64
)

var targets = [...]struct {
	name      string
	processor ID
	guards    bool
}{
	LinuxAMD64:   {"linux/amd64", AMD64, true},
	LinuxARM64:   {"linux/arm64", ARM64, true},
	DarwinAMD64:  {"darwin/amd64", AMD64, false},
	DarwinARM64:  {"darwin/arm64", ARM64, false},
	WindowsAMD64: {"windows/amd64", AMD64, false},
	FreeBSDAMD64: {"freebsd/amd64", AMD64, false},
	FreeBSDARM64: {"freebsd/arm64", ARM64, false},
}

// Targets lists every target.
func Targets() (list []Target) {
	for t := LinuxAMD64; int(t) < len(targets); t++ {
		list = append(list, t)
	}
	return list
}

// TargetNames lists the names of every target.
func TargetNames() (names []string) {
	for _, t := range Targets() {
		names = append(names, t.String())
	}
	return names
}

// ParseTarget reads what String wrote.
func ParseTarget(name string) (Target, error) {
	for _, t := range Targets() {
		if t.String() == name {
			return t, nil
		}
	}
	return 0, fmt.Errorf("unknown target %q: choose from %s", name, strings.Join(TargetNames(), ", "))
}

// String returns Go's names for the system and the processor, with a slash between them.
func (t Target) String() string { return targets[t].name }

// Arch returns the target's processor.
func (t Target) Arch() ID { return targets[t].processor }

// Processor returns the description of the target's processor.
func (t Target) Processor() *abi.Processor { return t.Arch().Processor() }

// HasGuards reports whether the target's system can run guarded code.
func (t Target) HasGuards() bool { return targets[t].guards }
