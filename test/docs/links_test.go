package docs

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fencedCode = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode = regexp.MustCompile("`[^`\n]*`")
	link       = regexp.MustCompile(`\]\(([^)\s:]+)\)`) // one with a scheme has a colon
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
	mention    = regexp.MustCompile(` (docs/[\w/-]+\.md)\b`) // in a sentence, so not a test's data
)

func TestLinksResolve(t *testing.T) {
	for _, problem := range brokenLinks(t, os.DirFS("../..")) {
		t.Error(problem)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	const folder = "docs/"
	got := brokenLinks(t, fstest.MapFS{
		"README.md":     {Data: []byte("[a](" + folder + "a.md#the-go-api) [b](b.md) [c](https://example.com/c.md) `f[d](e)`")},
		folder + "a.md": {Data: []byte("# The `Go` API\n```sh\n# comment\n```\n[up](../README.md) [here](#comment)")},
		"main.go":       {Data: []byte("// See " + folder + "a.md and " + folder + "gone.md.")},
	})
	want := []string{"README.md: b.md does not exist", folder + "a.md: #comment names no heading", "main.go: " + folder + "gone.md does not exist"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// brokenLinks checks the relative links in Markdown files, and the paths of pages in source files.
func brokenLinks(t *testing.T, tree fs.FS) []string {
	t.Helper()
	var problems []string
	check := func(from, base, target string) {
		file, anchor, _ := strings.Cut(target, "#")
		if file == "" {
			file = path.Base(from)
		}
		file = path.Join(base, file)
		if _, err := fs.Stat(tree, file); err != nil {
			problems = append(problems, fmt.Sprintf("%s: %s does not exist", from, target))
		} else if anchor != "" && !slices.Contains(anchors(read(t, tree, file)), anchor) {
			problems = append(problems, fmt.Sprintf("%s: %s names no heading", from, target))
		}
	}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "dist", "bin"}, name):
			return fs.SkipDir
		case path.Ext(name) == ".md":
			prose := inlineCode.ReplaceAllString(fencedCode.ReplaceAllString(read(t, tree, name), ""), "")
			for _, match := range link.FindAllStringSubmatch(prose, -1) {
				check(name, path.Dir(name), match[1])
			}
		case slices.Contains([]string{".go", ".s", ".py", ".sh"}, path.Ext(name)):
			for _, match := range mention.FindAllStringSubmatch(read(t, tree, name), -1) {
				check(name, ".", match[1])
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return problems
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) []string {
	var names []string
	for _, match := range heading.FindAllStringSubmatch(fencedCode.ReplaceAllString(page, ""), -1) {
		names = append(names, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func read(t *testing.T, tree fs.FS, name string) string {
	t.Helper()
	data, err := fs.ReadFile(tree, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
