package main

import (
	"bytes"
	"fmt"
	"os"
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
	listed, err := t.goCommand("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}{{end}}", command, runner)
	if err != nil {
		return nil, err
	}
	modules := strings.Split(listed, "\n")
	slices.Sort(modules)

	var b bytes.Buffer
	b.WriteString("The pith command and its runners include the following software, under these terms.\n")
	version, root, _ := strings.Cut(toolchain, "\n")
	for _, line := range append([]string{"The Go runtime and standard library, " + version + "\t" + root}, slices.Compact(modules)...) {
		name, dir, _ := strings.Cut(line, "\t")
		if err := appendNotices(&b, name, dir); err != nil {
			return nil, err
		}
	}
	return b.Bytes(), nil
}

func appendNotices(b *bytes.Buffer, name, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !noticeName.MatchString(e.Name()) })
	if len(entries) == 0 {
		return fmt.Errorf("%s has no licence in %s, so it cannot be shipped", name, dir)
	}
	for _, e := range entries {
		text, err := os.ReadFile(filepath.Join(dir, e.Name()))
		if err != nil {
			return err
		}
		fmt.Fprintf(b, "\n==== %s: %s ====\n\n%s\n", name, e.Name(), bytes.TrimRight(text, "\n"))
	}
	return nil
}
