package manifest

import "fmt"

// An Intrinsic is a function of the runtime that glue calls. They are the module's first imports, and take
// and give only i32s. Images rely on these numbers and meanings.
type Intrinsic uint32

// The intrinsics, with their arguments. Resources and sides are indexes in the Manifest.
const (
	Fail         Intrinsic = iota // fault
	ResourceNew                   // representation, instance, resource -> handle
	ResourceRep                   // handle, instance, resource -> representation
	ResourceDrop                  // handle, instance, resource -> representation, whether a guest's destructor is due
	PassOwn                       // handle, from instance, to instance, resource -> handle
	PassBorrow                    // the same, between BeginLoans and EndLoans
	BeginLoans
	EndLoans
	PassString // address, length, from side, to side -> address, length

	NumIntrinsics
)

// IntrinsicModule is the module that intrinsics are imported from, as traces show it.
const IntrinsicModule = "canon"

var intrinsics = [NumIntrinsics]struct {
	name            string
	params, results int
}{
	{"trap", 1, 0}, {"resource.new", 3, 1}, {"resource.rep", 3, 1}, {"resource.drop", 3, 2},
	{"own", 4, 1}, {"borrow", 4, 1}, {"begin-call", 0, 0}, {"end-call", 0, 0}, {"string", 4, 2},
}

// String returns the name of the import.
func (i Intrinsic) String() string { return intrinsics[i].name }

// Arity returns how many values it takes and gives.
func (i Intrinsic) Arity() (params, results int) { return intrinsics[i].params, intrinsics[i].results }

// A Fault is a way in which a guest breaks the canonical ABI. Images hold these numbers.
type Fault uint32

// The faults that glue can find. The runtime finds them too, and more.
const (
	CannotLeave Fault = iota
	CannotEnter
	Unaligned
	OutOfBounds
	ReallocUnaligned
	ReallocOutOfBounds
	TooLong
	BadChar
	BadCase
	Exception
)

var faultTexts = [...]string{
	CannotLeave:        "cannot leave a component instance during its realloc or post-return",
	CannotEnter:        "cannot enter a component instance that is already in a call",
	Unaligned:          "unaligned pointer",
	OutOfBounds:        "pointer or length out of bounds",
	ReallocUnaligned:   "realloc returned an unaligned pointer",
	ReallocOutOfBounds: "realloc returned a pointer out of bounds",
	TooLong:            "a string or a list out of bounds: it may have less than 256 MiB",
	BadChar:            "invalid char",
	BadCase:            "invalid variant discriminant",
	Exception:          "an exception cannot leave a component instance",
}

func (f Fault) String() string {
	if int(f) >= len(faultTexts) {
		return fmt.Sprintf("fault %d", uint32(f))
	}
	return faultTexts[f]
}
