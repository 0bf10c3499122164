package build

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Goal is what the compiler favours where it cannot have both.
type Goal uint8

// The goals.
const (
	GoalSpeed Goal = iota
	GoalSize
)

// GoalNames lists the goals as users name them.
func GoalNames() []string { return []string{"speed", "size"} }

func (g Goal) String() string { return GoalNames()[g] }

func parseGoal(name string) (Goal, error) {
	i := slices.Index(GoalNames(), cmp.Or(name, GoalSpeed.String()))
	if i < 0 {
		return 0, fmt.Errorf("cannot optimise for %q: choose %s", name, strings.Join(GoalNames(), " or "))
	}
	return Goal(i), nil
}
