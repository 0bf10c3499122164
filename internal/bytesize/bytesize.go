// Package bytesize reads the sizes that users give in flags.
package bytesize

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes, and the value of a flag.
type Size uint64

// decimalComma matches a comma that does not part thousands. ParseBytes would read "1,5MB" as 15 MB.
var decimalComma = regexp.MustCompile(`,(\d{0,2}|\d{4,})(\D|$)`)

// Set reads a size such as "2MB", "1.5MiB" or "40000".
func (s *Size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || decimalComma.MatchString(text) {
		return fmt.Errorf("%q is not a size, such as 2MB, 1.5MiB or 40000", text)
	}
	*s = Size(bytes)
	return nil
}

func (s *Size) String() string { return strconv.FormatUint(uint64(*s), 10) }

// Type names the value in a command's help.
func (*Size) Type() string { return "SIZE" }
