//go:build cgo

package differential

import (
	"fmt"
	"testing"
)

// On arm64, comparisons that "and" and "or" join are one chain, which ends where it tests the outcome of another.
func TestConditionsThatTestOtherConditions(t *testing.T) {
	for _, tested := range []string{"i32.eqz", "(i32.ne (i32.const 0))", "(i32.gt_u (local.get $x))"} {
		for depth := 2; depth <= 4; depth++ {
			tests := repeat(depth, func(i int) string {
				return fmt.Sprintf("(i64.gt_s (local.get $y) (i64.const %d)) %s %s", i, [...]string{"i32.and", "i32.or"}[i%2], tested)
			})
			agree(t, `(i64.const 5) (local.get $y) (i32.lt_u (local.get $x) (i32.const 2))`+tests+` select`, between(0, 3), between(-1, 4))
		}
	}
}
