package testenv

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// UserDocs is the set of names and flags in the code that users are shown.
type UserDocs map[string]bool

// ReadUserDocs reads the README, the pages of docs outside docs/internals, the programs in examples and the
// Example functions of the public packages, in the tree at root. Prose and comments do not count.
func ReadUserDocs(t testing.TB, root string) UserDocs {
	t.Helper()
	var (
		markdownCode = regexp.MustCompile("(?ms)^ *```.*?```|^ {4}[^\n]*|`[^`]*`")
		goComment    = regexp.MustCompile(`//.*`)
		word         = regexp.MustCompile(`[\w-]+`)
	)
	docs, tree := UserDocs{}, os.DirFS(root)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "bench", "internal", "internals", "test", "testdata"}, entry.Name()):
			return fs.SkipDir
		case !isUserPage(name) && !isExample(name):
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		var code string
		if isUserPage(name) {
			code = strings.Join(markdownCode.FindAllString(string(text), -1), " ")
		} else {
			code = goComment.ReplaceAllString(string(text), "")
		}
		for _, w := range word.FindAllString(code, -1) {
			docs[w] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return docs
}

func isUserPage(name string) bool {
	return name == "README.md" || strings.HasPrefix(name, "docs/") && path.Ext(name) == ".md"
}

func isExample(name string) bool {
	if strings.HasSuffix(name, "_test.go") {
		return path.Base(name) == "example_test.go"
	}
	return strings.HasPrefix(name, "examples/") && path.Ext(name) == ".go"
}

// Show reports whether the docs have all of the words.
func (d UserDocs) Show(words ...string) bool {
	return !slices.ContainsFunc(words, func(w string) bool { return !d[w] })
}
