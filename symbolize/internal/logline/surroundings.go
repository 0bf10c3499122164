package logline

import (
	"slices"
	"strings"
)

// Surroundings is the text around a line's own, outermost first.
type Surroundings struct {
	Before, After []string
}

// maxSurrounding is how much of each piece of Surroundings is read.
const maxSurrounding = 4096

// With returns the surroundings of text that lies further in. They last until the next call.
func (s Surroundings) With(before, after string) Surroundings {
	before, after = before[:min(len(before), maxSurrounding)], after[max(len(after)-maxSurrounding, 0):]
	return Surroundings{append(s.Before, before), append(s.After, after)}
}

// SortMembers rearranges what is before and after a string, if that is in an object of JSON, so that
// the members are in the order of their keys. journalctl writes them in another order on each line.
func SortMembers(before, after string) (string, string) {
	prefix, members, ok := strings.Cut(before, "{")
	if !ok || !strings.HasPrefix(strings.TrimLeft(members, " "), `"`) || len(before)+len(after) > maxSurrounding {
		return before, after
	}
	list := strings.Split(strings.ReplaceAll(members+after, `, "`, `,"`), `,"`)
	key := func(member string) string {
		key, _, _ := strings.Cut(strings.TrimLeft(member, ` "`), `"`)
		return key
	}
	slices.SortStableFunc(list, func(a, b string) int { return strings.Compare(key(a), key(b)) })
	return prefix + " " + strings.Join(list, " "), ""
}
