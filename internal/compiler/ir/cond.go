package ir

// Cond is the relation that OpCompare tests.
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
	name                       string
	negated, swapped, unsigned Cond
	float                      bool
}{
	Eq:  {"eq", Ne, Eq, Eq, false},
	Ne:  {"ne", Eq, Ne, Ne, false},
	LtS: {"lt_s", GeS, GtS, LtU, false},
	GeS: {"ge_s", LtS, LeS, GeU, false},
	GtS: {"gt_s", LeS, LtS, GtU, false},
	LeS: {"le_s", GtS, GeS, LeU, false},
	LtU: {"lt_u", GeU, GtU, LtU, false},
	GeU: {"ge_u", LtU, LeU, GeU, false},
	GtU: {"gt_u", LeU, LtU, GtU, false},
	LeU: {"le_u", GtU, GeU, LeU, false},

	FEq:    {"feq", FNe, FEq, FEq, true},
	FNe:    {"fne", FEq, FNe, FNe, true},
	FLt:    {"flt", FNotLt, FGt, FLt, true},
	FNotLt: {"not_flt", FLt, FNotGt, FNotLt, true},
	FGt:    {"fgt", FNotGt, FLt, FGt, true},
	FNotGt: {"not_fgt", FGt, FNotLt, FNotGt, true},
	FLe:    {"fle", FNotLe, FGe, FLe, true},
	FNotLe: {"not_fle", FLe, FNotGe, FNotLe, true},
	FGe:    {"fge", FNotGe, FLe, FGe, true},
	FNotGe: {"not_fge", FGe, FNotLe, FNotGe, true},
}

func (c Cond) String() string { return conds[c].name }

// Negated returns the relation that holds exactly when c does not.
func (c Cond) Negated() Cond { return conds[c].negated }

// Swapped returns the relation that holds of (y, x) exactly when c holds of (x, y).
func (c Cond) Swapped() Cond { return conds[c].swapped }

// Unsigned returns the relation that takes no account of sign, and agrees with c where there is none.
func (c Cond) Unsigned() Cond { return conds[c].unsigned }

// IsFloat reports whether c relates floating-point values.
func (c Cond) IsFloat() bool { return conds[c].float }

// HoldsOfNaN reports whether a floating-point relation is true if an operand is a NaN.
func (c Cond) HoldsOfNaN() bool {
	return c == FNe || c == FNotLt || c == FNotGt || c == FNotLe || c == FNotGe
}

// Holds evaluates an integer relation on two sign-extended constants of one type.
func (c Cond) Holds(x, y int64) bool {
	switch c {
	case Eq:
		return x == y
	case LtS:
		return x < y
	case GtS:
		return x > y
	case LtU:
		return uint64(x) < uint64(y)
	case GtU:
		return uint64(x) > uint64(y)
	case Ne, GeS, LeS, GeU, LeU:
		return !c.Negated().Holds(x, y)
	}
	return false
}

// Cond returns the relation of an OpCompare.
func (in *Inst) Cond() Cond { return Cond(in.Aux) }
