package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)(\.md|\.txt)?$`)

// notices returns the licences and notices of Go, and of every module that the target's binary links.
func (t target) notices() ([]byte, error) {
	toolchain, err := t.goCommand("env", "GOVERSION", "GOROOT")
	if err != nil {
		return nil, err
	}
	listed, err := t.goCommand("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}", programs+"...")
	if err != nil {
		return nil, err
	}
	folders := packageFolders(listed)

	var b bytes.Buffer
	b.WriteString("The pith command and its runners include the following software, under these terms.\n")
	version, root, _ := strings.Cut(toolchain, "\n")
	for _, f := range append([]folder{{"The Go runtime and standard library, " + version, root, "."}}, folders...) {
		if err := f.appendNotices(&b); err != nil {
			return nil, err
		}
	}
	return b.Bytes(), nil
}

// folder is one that may have notices, at path within the module in root.
type folder struct{ module, root, path string }

// packageFolders returns those of the listed packages, and all above them in their modules, since code that
// a module took from elsewhere has a licence of its own. Each line has a module, its folder and a package's.
func packageFolders(listed string) []folder {
	var folders []folder
	for line := range strings.SplitSeq(listed, "\n") {
		module, dirs, _ := strings.Cut(line, "\t")
		root, dir, _ := strings.Cut(dirs, "\t")
		folders = append(folders, folder{module, root, "."})
		for p := path.Join(".", filepath.ToSlash(strings.TrimPrefix(dir, root))); p != "."; p = path.Dir(p) {
			folders = append(folders, folder{module, root, p})
		}
	}
	slices.SortFunc(folders, func(a, b folder) int { return cmp.Or(cmp.Compare(a.module, b.module), cmp.Compare(a.path, b.path)) })
	return slices.Compact(folders)
}

func (f folder) appendNotices(b *bytes.Buffer) error {
	dir := filepath.Join(f.root, f.path)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !noticeName.MatchString(e.Name()) })
	if len(entries) == 0 && f.path == "." {
		return fmt.Errorf("%s has no licence in %s, so it cannot be shipped", f.module, dir)
	}
	for _, e := range entries {
		text, err := os.ReadFile(filepath.Join(dir, e.Name()))
		if err != nil {
			return err
		}
		fmt.Fprintf(b, "\n==== %s: %s ====\n\n%s\n", f.module, path.Join(f.path, e.Name()), bytes.TrimRight(text, "\n"))
	}
	return nil
}
