package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"strconv"
	"strings"
)

// An outcome is one of these actions of go test.
type outcome string

const (
	passed  outcome = "pass"
	failed  outcome = "fail"
	skipped outcome = "skip"
)

// outcomes is by package and test.
type outcomes map[string]outcome

func (all outcomes) count(want outcome) (n int) {
	for _, o := range all {
		if o == want {
			n++
		}
	}
	return n
}

func (all outcomes) String() string {
	return fmt.Sprintf("%d/%d/%d", all.count(passed), all.count(failed), all.count(skipped))
}

// innermost leaves out the packages and tests whose outcome only repeats that of a test within them.
func (all outcomes) innermost() outcomes {
	kept := maps.Clone(all)
	for name, o := range all {
		for i, c := range name {
			if (c == ' ' || c == '/' && strings.Contains(name[:i], " ")) && (o == failed || all[name[:i]] != failed) {
				delete(kept, name[:i])
			}
		}
	}
	return kept
}

// ginkgoSummary ends a suite whose specs are all one test to Go.
var ginkgoSummary = regexp.MustCompile(`(\d+) Passed\D*(\d+) Failed\D*\d+ Pending\D*(\d+) Skipped`)

var colours = regexp.MustCompile("\x1b\\[[\\d;]*m")

// read adds the events of go test -json, and copies their text to log. A package counts only if it fails.
func (all outcomes) read(events io.Reader, module string, log io.Writer) error {
	lines := bufio.NewScanner(events)
	lines.Buffer(nil, 1<<24)
	for lines.Scan() {
		var e struct {
			Action                outcome
			Package, Test, Output string
		}
		if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
			return err
		}
		fmt.Fprint(log, e.Output)
		name := strings.TrimSpace("." + strings.TrimPrefix(e.Package, module) + " " + e.Test)
		if e.Action == failed || e.Test != "" && (e.Action == passed || e.Action == skipped) {
			all[name] = e.Action
		}
		if counts := ginkgoSummary.FindStringSubmatch(colours.ReplaceAllString(e.Output, "")); counts != nil {
			for i, o := range []outcome{passed, failed, skipped} {
				n, _ := strconv.Atoi(counts[i+1]) // It is digits.
				for spec := range n {
					all[fmt.Sprint(name, " spec ", o, " ", spec+1)] = o
				}
			}
		}
	}
	return lines.Err()
}
