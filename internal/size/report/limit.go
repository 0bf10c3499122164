package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/pithwasm/pith/internal/bytesize"
)

// Limit is a number of bytes, or a percentage of some size.
type Limit struct {
	text    string
	bytes   bytesize.Size
	percent float64
}

// ParseBudget reads a size such as "2MB", "1.5MiB" or "40000".
func ParseBudget(text string) (*Limit, error) {
	limit := &Limit{text: text}
	if err := limit.bytes.Set(text); err != nil {
		return nil, err
	}
	return limit, nil
}

// ParseGrowth reads a size, or a percentage such as "1%".
func ParseGrowth(text string) (*Limit, error) {
	number, isPercent := strings.CutSuffix(text, "%")
	if !isPercent {
		return ParseBudget(text)
	}
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || percent < 0 || math.IsNaN(percent) {
		return nil, fmt.Errorf("%q is not a percentage, such as 1%% or 0.5%%", text)
	}
	return &Limit{text: text, percent: percent}, nil
}

// allows reports whether bytes are within the limit, which a percentage takes of base.
func (l *Limit) allows(bytes, base int) bool {
	return l == nil || 100*float64(bytes) <= 100*float64(l.bytes)+l.percent*float64(base)
}

// LimitError says that a size is over its limit.
type LimitError struct {
	message string
}

func (e *LimitError) Error() string { return e.message }

// Limits are what a report is held to. Either may be nil.
type Limits struct {
	// Budget is for the images together, or the later one of a diff, and Growth for a diff.
	Budget, Growth *Limit
	// Compressed says that they are for compressed sizes.
	Compressed bool
}

// Check returns a *LimitError if a size is over its limit.
func (r *Report) Check(l Limits) error {
	unit, sizeOf := "bytes", func(c *Contents) int { return c.Bytes }
	if l.Compressed {
		unit, sizeOf = "bytes compressed", func(c *Contents) int { return c.CompressedBytes }
	}
	last := &r.Images[len(r.Images)-1]
	subject, bytes := last.File+" takes", sizeOf(&last.Contents)
	if r.Total != nil {
		subject, bytes = "the images together take", sizeOf(r.Total)
	}
	var over []string
	if !l.Budget.allows(bytes, 0) {
		over = append(over, fmt.Sprintf("%s %s %s, which is %s over the budget of %s",
			subject, humanize.Comma(int64(bytes)), unit, humanize.Comma(int64(bytes)-int64(l.Budget.bytes)), l.Budget.text))
	}
	if old := sizeOf(&r.Images[0].Contents); r.Diff != nil && !l.Growth.allows(bytes-old, old) {
		over = append(over, fmt.Sprintf("%s grew by %s %s (%.2f%%), which is more than %s",
			last.File, humanize.Comma(int64(bytes-old)), unit, 100*float64(bytes-old)/float64(old), l.Growth.text))
	}
	if len(over) > 0 {
		return &LimitError{strings.Join(over, "; ")}
	}
	return nil
}
