package testenv

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Pinned fails unless the file at path lists exactly the given lines, in any order. The file stands for what
// has been released, so lines are only ever added to it. Those that start with "#" are comments.
func Pinned(t testing.TB, path string, lines []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var listed []string
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			listed = append(listed, line)
		}
	}
	if gone := without(listed, lines); gone != "" {
		t.Errorf("%s lists these, which are gone or have changed. Users rely on them, so restore them:\n%s", path, gone)
	}
	if added := without(lines, listed); added != "" {
		t.Errorf("%s lacks these. Add them if they are to be kept for ever:\n%s", path, added)
	}
}

func without(lines, others []string) string {
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
	return strings.Join(lines, "\n")
}
