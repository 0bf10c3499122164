package testenv

import (
	"os"
	"runtime"
	"strings"

	"github.com/pithwasm/pith/internal/sys/denied"
)

// PITH_TEST_DENY lists what this machine is to seem to lack, such as "guards,x86-64-v3". Tests that leave the
// kind of code to Pith then get another.
func init() {
	denied.List = strings.FieldsFunc(os.Getenv("PITH_TEST_DENY"), func(r rune) bool { return r == ',' })
}

// Guarded reports whether tests that leave the kind of code to Pith get guarded code.
func Guarded() bool { return runtime.GOOS == "linux" && !denied.Has(denied.Guards) }
