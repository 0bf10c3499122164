package testenv

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/sys/denied"
)

// DenyVariable lists what this machine is to seem to lack, such as "guards,x86-64-v3". Tests that leave the
// kind of code to Pith then get another.
const DenyVariable = "PITH_TEST_DENY"

func init() {
	denied.List = strings.FieldsFunc(os.Getenv(DenyVariable), func(r rune) bool { return r == ',' })
}

// Guarded reports whether tests that leave the kind of code to Pith get guarded code.
func Guarded() bool { return runtime.GOOS == "linux" && !denied.Has(denied.Guards) }

// guardTests is in the name of every test that needs guarded code, so that `go test -skip` can leave them out.
const guardTests = "WithGuards"

// NeedGuards lets a test go on only where guarded code can run.
func NeedGuards(t testing.TB) {
	t.Helper()
	NeedRuntime(t)
	if name, _, _ := strings.Cut(t.Name(), "/"); !strings.Contains(name, guardTests) {
		t.Fatalf("the name of a test that needs guarded code must have %s", guardTests)
	}
	if !Guarded() {
		Skip(t, "this test needs guarded code, which runs only on Linux: leave it out with -skip %s", guardTests)
	}
}
