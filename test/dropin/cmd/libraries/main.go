// Libraries runs the tests of modules that use wazero, unchanged, on wazero and on the stand-in, and compares how
// each test ends. It runs in test/dropin:
//
//	go run ./cmd/libraries [-quick] [NAME...]
//
// The modules come from the Go proxy. Copies of them, the output of their tests and wazero's outcomes, which
// are used again, are in pith/dropin in the user's cache folder.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"text/tabwriter"
)

func main() {
	log.SetFlags(0)
	quick := flag.Bool("quick", false, "run only the modules whose tests take a few seconds")
	flag.Parse()
	chosen := slices.DeleteFunc(slices.Clone(libraries), func(l library) bool {
		return *quick && !l.quick || flag.NArg() > 0 && !slices.Contains(flag.Args(), l.name)
	})
	if len(chosen) < flag.NArg() {
		log.Fatal("a name is not one of those in cmd/libraries/list.go, or not of a quick one")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "passed/failed/skipped\twazero\tthe stand-in")
	var errs []error
	for _, l := range chosen {
		want, got, err := l.testBoth()
		if err == nil {
			want, got = want.innermost(), got.innermost()
			fmt.Fprintf(table, "%s %s\t%v\t%v\n", l.module, l.version, want, got)
			err = l.compare(want, got)
		}
		errs = append(errs, err)
	}
	table.Flush()
	if err := errors.Join(errs...); err != nil {
		log.Fatal(err)
	}
}

const mostShown = 20

// compare prints the differences that have a reason, and returns the others.
func (l library) compare(want, got outcomes) error {
	var errs []error
	all := maps.Clone(want)
	maps.Copy(all, got)
	for _, d := range l.differences {
		fmt.Printf("%s: %d tests differ, because %s\n", l.name, len(d.tests), d.reason)
		for _, test := range d.tests {
			delete(all, test)
			if want[test] == got[test] {
				errs = append(errs, fmt.Errorf("%s: %s no longer differs", l.name, test))
			}
		}
	}
	for _, test := range slices.Sorted(maps.Keys(all)) {
		if want[test] != got[test] {
			errs = append(errs, fmt.Errorf("%s: %s: %q on wazero, but %q on the stand-in", l.name, test, want[test], got[test]))
		}
	}
	if len(errs) > mostShown {
		errs = append(errs[:mostShown], fmt.Errorf("%s: and %d more", l.name, len(errs)-mostShown))
	}
	if got.count(passed) == 0 {
		errs = append(errs, fmt.Errorf("%s: no test has passed", l.name))
	}
	return errors.Join(errs...)
}
