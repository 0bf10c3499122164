// Package bytesize reads the sizes that users give in flags. The libraries that can do so link big numbers, which
// would make a runner larger and slower to start.
package bytesize

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// Size is a number of bytes, and the value of a flag.
type Size uint64

// Set reads a size such as "2MB", "1.5MiB" or "40000".
func (s *Size) Set(text string) error {
	unitText := strings.TrimLeft(text, "0123456789.,")
	unit, known := parseUnit(strings.ToLower(strings.TrimSpace(unitText)))
	bytes, ok := scale(text[:len(text)-len(unitText)], unit)
	if !known || !ok {
		return fmt.Errorf("%q is not a size, such as 2MB, 1.5MiB or 40000", text)
	}
	*s = Size(bytes)
	return nil
}

func parseUnit(text string) (unit uint64, ok bool) {
	prefix, binary := strings.CutSuffix(strings.TrimSuffix(text, "b"), "i")
	if len(prefix) != 1 {
		return 1, prefix == "" && !binary
	}
	power := strings.Index("kmgtpe", prefix) + 1
	if binary {
		return 1 << (10 * power), power > 0
	}
	return uint64(math.Pow10(3 * power)), power > 0
}

// scale takes commas only between thousands, so that "1,5MB" is not read as 15 MB.
func scale(number string, unit uint64) (bytes uint64, ok bool) {
	groups := strings.Split(number, ",")
	for _, group := range groups[1:] {
		if whole, _, _ := strings.Cut(group, "."); len(whole) != 3 {
			return 0, false
		}
	}
	whole, fraction, _ := strings.Cut(strings.Join(groups, ""), ".")
	n, err := strconv.ParseUint("0"+whole, 10, 64)
	if err != nil || whole+fraction == "" || strings.Contains(fraction, ".") {
		return 0, false
	}
	var part uint64 // A float would make 4.1MB a byte short.
	for i := len(fraction) - 1; i >= 0; i-- {
		part = (uint64(fraction[i]-'0')*unit + part) / 10
	}
	over, bytes := bits.Mul64(n, unit)
	bytes, carry := bits.Add64(bytes, part, 0)
	return bytes, over == 0 && carry == 0
}

func (s *Size) String() string { return strconv.FormatUint(uint64(*s), 10) }

// Type names the value in a command's help.
func (*Size) Type() string { return "SIZE" }

// Positive is a Size that is 0 only if its flag is not given.
type Positive Size

// Set is that of Size, but refuses 0.
func (p *Positive) Set(text string) error {
	if err := (*Size)(p).Set(text); err != nil || *p > 0 {
		return err
	}
	return errors.New("it must be more than 0")
}

func (p *Positive) String() string { return (*Size)(p).String() }

// Type names the value in a command's help.
func (*Positive) Type() string { return "SIZE" }
