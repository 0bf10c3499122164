package main

import "testing"

func TestEveryFaultStillHasItsPlace(t *testing.T) {
	for _, f := range faults {
		if _, _, err := f.apply("../../.."); err != nil {
			t.Errorf("%s: %v", f.name, err)
		}
	}
}
