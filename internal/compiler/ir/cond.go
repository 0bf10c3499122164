package ir

// Cond is the relation that OpCompare tests. Each is next to its negation.
type Cond uint8

// The relations. Those on floating-point values are false of a NaN, and their negations true.
const (
	Eq Cond = iota
	Ne
	LtS
	GeS
	GtS
	LeS
	LtU
	GeU
	GtU
	LeU
	FEq
	FNe
	FLt
	FNotLt
	FGt
	FNotGt
	FLe
	FNotLe
	FGe
	FNotGe

	// NumConds is one more than the last relation.
	NumConds
)

var conds = [NumConds]struct {
	name    string
	swapped Cond
}{
	Eq: {"eq", Eq}, Ne: {"ne", Ne},
	LtS: {"lt_s", GtS}, GeS: {"ge_s", LeS}, GtS: {"gt_s", LtS}, LeS: {"le_s", GeS},
	LtU: {"lt_u", GtU}, GeU: {"ge_u", LeU}, GtU: {"gt_u", LtU}, LeU: {"le_u", GeU},
	FEq: {"feq", FEq}, FNe: {"fne", FNe},
	FLt: {"flt", FGt}, FNotLt: {"not_flt", FNotGt}, FGt: {"fgt", FLt}, FNotGt: {"not_fgt", FNotLt},
	FLe: {"fle", FGe}, FNotLe: {"not_fle", FNotGe}, FGe: {"fge", FLe}, FNotGe: {"not_fge", FNotLe},
}

func (c Cond) String() string { return conds[c].name }

// Negated returns the relation that holds exactly when c does not.
func (c Cond) Negated() Cond { return c ^ 1 }

// Swapped returns the relation that holds of (y, x) exactly when c holds of (x, y).
func (c Cond) Swapped() Cond { return conds[c].swapped }

// Holds evaluates an integer relation on two sign-extended constants of one type.
func (c Cond) Holds(x, y int64) bool {
	var holds bool
	switch c &^ 1 {
	case Eq:
		holds = x == y
	case LtS:
		holds = x < y
	case GtS:
		holds = x > y
	case LtU:
		holds = uint64(x) < uint64(y)
	case GtU:
		holds = uint64(x) > uint64(y)
	}
	return holds != (c&1 != 0)
}

// Cond returns the relation of an OpCompare.
func (in *Inst) Cond() Cond { return Cond(in.Aux) }
