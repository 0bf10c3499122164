package testenv

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Pinned guards what users have been shown. Of the lines that describe a surface today, those in shown must be
// listed in the file at path, and all that it lists must be among all. Any other line may come and go.
//
// A line stays guarded if the docs stop showing it, since programs have followed them. In the file, lines that
// start with "#" are comments.
func Pinned(t testing.TB, path string, all, shown []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var listed []string
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			listed = append(listed, line)
		}
	}
	if gone := without(listed, all); gone != "" {
		t.Errorf("%s lists these, which are gone or have changed. Users rely on them, so restore them:\n%s", path, gone)
	}
	if added := without(shown, listed); added != "" {
		t.Errorf("%s lacks these, which the user docs show. Add them:\n%s", path, added)
	}
}

func without(lines, others []string) string {
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
	return strings.Join(lines, "\n")
}
